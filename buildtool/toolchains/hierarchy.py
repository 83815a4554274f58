"""The hierarchy of toolchains in which a dependency is looked for when the recipe does not pin its toolchain."""

from buildtool.recipes.catalog import Catalog
from buildtool.recipes.dependencies import SYSTEM, Dependency, ToolchainName
from buildtool.recipes.recipe import Recipe
from buildtool.toolchains.table import toolchain_row


def as_dependency(toolchain: ToolchainName) -> Dependency:
    """The dependency on the toolchain's own module."""
    return Dependency(toolchain.name, toolchain.version, toolchain=SYSTEM)


class Hierarchies:
    """The hierarchy below each toolchain, with the versions that the toolchains' own recipes give."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[ToolchainName, list[ToolchainName]] = {SYSTEM: [SYSTEM]}

    def of(self, recipe: Recipe) -> list[ToolchainName]:
        """The recipe's toolchain, then those below it, highest first."""
        if recipe.toolchain not in self._known:
            hierarchy = [recipe.toolchain]
            for toolchain in hierarchy:
                parts = toolchain_row(toolchain.name).subtoolchains
                versions = self._versions_in(toolchain, recipe) if parts else {}
                for name in parts:
                    # A subtoolchain that no recipe names, as gfbf in foss, has the version of the one above it.
                    if (below := ToolchainName(name, versions.get(name, toolchain.version))) not in hierarchy:
                        hierarchy.append(below)
            self._known[recipe.toolchain] = hierarchy
        return self._known[recipe.toolchain]

    def _versions_in(self, toolchain: ToolchainName, parent: Recipe) -> dict[str, str]:
        """The version of each package and toolchain that this toolchain's recipe names."""
        path = self._catalog.find(str(toolchain), parent.path)
        dependencies = self._catalog.read(path).dependencies if path else ()
        versions = {each.toolchain.name: each.toolchain.version for each in dependencies if each.toolchain}
        return versions | {each.name: each.version + each.suffix for each in dependencies}
