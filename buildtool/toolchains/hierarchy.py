"""Toolchains as a table, and the hierarchy that unpinned dependencies are looked for in."""

from buildtool.recipes.catalog import Catalog
from buildtool.recipes.dependencies import SYSTEM, Dependency, ToolchainName
from buildtool.recipes.recipe import Recipe

SUBTOOLCHAINS: dict[str, tuple[str, ...]] = {
    "GCCcore": (),
    **dict.fromkeys(("GCC", "intel-compilers", "llvm-compilers", "rocm-compilers", "nvidia-compilers"), ("GCCcore",)),
    **dict.fromkeys(("gompi", "gfbf", "gmpich"), ("GCC",)),
    **dict.fromkeys(("iimpi", "iimkl", "iompi"), ("intel-compilers",)),
    **dict.fromkeys(("lompi", "lfbf", "lmpich"), ("llvm-compilers",)),
    **dict.fromkeys(("rompi", "rfbf"), ("rocm-compilers",)),
    "foss": ("gompi", "gfbf"),
    "gmpflf": ("gmpich", "gfbf"),
    "gomkl": ("gompi",),
    "intel": ("iimpi", "iimkl"),
    "iomkl": ("iompi", "iimkl"),
    "lfoss": ("lompi", "lfbf"),
    "lmpflf": ("lmpich", "lfbf"),
    "rfoss": ("rompi", "rfbf"),
    "NVHPC": ("nvidia-compilers", "GCCcore"),
    "nvompi": ("nvidia-compilers", "NVHPC"),
}
"""The toolchains that each one is made of, the preferred one first."""
COMPILERS = tuple(name for name, parts in SUBTOOLCHAINS.items() if parts in ((), ("GCCcore",)))


def as_dependency(toolchain: ToolchainName) -> Dependency:
    return Dependency(toolchain.name, toolchain.version, toolchain=SYSTEM)


class Hierarchies:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[ToolchainName, list[ToolchainName]] = {SYSTEM: [SYSTEM]}

    def of(self, recipe: Recipe) -> list[ToolchainName]:
        """The recipe's toolchain, then those below it, highest first."""
        if recipe.toolchain not in self._known:
            hierarchy = [recipe.toolchain]
            for toolchain in hierarchy:
                parts = SUBTOOLCHAINS.get(toolchain.name, ())
                versions = self._versions_in(toolchain, recipe) if parts else {}
                for name in parts:
                    # One that no recipe names, as gfbf in foss, shares the version of the whole.
                    if (below := ToolchainName(name, versions.get(name, toolchain.version))) not in hierarchy:
                        hierarchy.append(below)
            self._known[recipe.toolchain] = hierarchy
        return self._known[recipe.toolchain]

    def _versions_in(self, toolchain: ToolchainName, parent: Recipe) -> dict[str, str]:
        path = self._catalog.find(str(toolchain), parent.path)
        dependencies = self._catalog.read(path).dependencies if path else ()
        versions = {each.toolchain.name: each.toolchain.version for each in dependencies if each.toolchain}
        return versions | {each.name: each.version + each.suffix for each in dependencies}
