"""Resolve the named recipes into all the packages that they need, dependencies first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from buildtool.base.diagnostics import RecipeError
from buildtool.base.errors import UsageError
from buildtool.plan.problem import Problem
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.dependencies import SYSTEM, Dependency
from buildtool.recipes.names import package_of
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.versions import version_key
from buildtool.toolchains.hierarchy import Hierarchies, as_dependency

_SHOWN_CHAIN = 8


class Resolved:
    def __init__(
        self, module: str, path: Path | None = None, recipe: Recipe | None = None, *, host: bool = False
    ) -> None:
        self.module, self.path, self.recipe, self.host = module, path, recipe, host
        self.dependencies: list[str] = []
        self.builddependencies: list[str] = []
        self.left_out: list[str] = []
        """The dependencies that a filter took out, as NAME/VERSION."""
        self.problems: list[Problem] = []

    @property
    def needs(self) -> list[str]:
        return self.dependencies + self.builddependencies


class Resolver:
    def __init__(
        self,
        catalog: Catalog,
        is_installed: Callable[[str], bool],
        named: Sequence[Recipe] = (),
        *,
        known: Sequence[Recipe] = (),
        use_host: Sequence[str] = (),
        filters: Sequence[str] = (),
        left_out: Mapping[str, Sequence[str]] = MappingProxyType({}),
    ) -> None:
        """The `known` recipes are found before those on the search path, as the `named` ones are.

        A module in `left_out` loses those dependencies, given as NAME/VERSION, whatever the `filters` are.
        """
        self._catalog = catalog
        self._use_host = {name.lower() for name in use_host}
        self._filters, self._left_out = filters, left_out
        self._is_installed = is_installed
        self._hierarchies = Hierarchies(catalog)
        self._named: dict[str, Recipe] = {}
        for recipe in named:
            first = self._named.setdefault(recipe.module, recipe)
            if first is not recipe and not first.path.samefile(recipe.path):
                raise UsageError(
                    f"{first.path} and {recipe.path} are both recipes of {recipe.module}; name one of them"
                )
        self._given = {recipe.module: recipe for recipe in known} | self._named

    def module_of(self, dependency: Dependency, parent: Recipe) -> str:
        """The module of a dependency.

        Unless it names a toolchain, it takes the highest one in its parent's hierarchy for which it has a recipe, or
        else an install.
        """
        if dependency.toolchain or dependency.external:
            return dependency.module(dependency.toolchain or SYSTEM)
        modules = [dependency.module(toolchain) for toolchain in self._hierarchies.of(parent)]
        with_recipe = (module for module in modules if self._find(module, parent))
        found = next(with_recipe, None) or next(filter(self._is_installed, modules), None)
        return found or self._tried_module(dependency, parent) or modules[0]

    def _tried_module(self, dependency: Dependency, parent: Recipe) -> str | None:
        """Under --try-toolchain, a dependency that has no recipe for the new toolchain is tried with it too."""
        if not ((original := parent.tried_from) and original.toolchain != parent.toolchain):
            return None
        from buildtool.recipes.authoring.overrides import tried

        hierarchy = self._hierarchies.of(parent)
        if dependency.name == "binutils" and (core := self._find(str(hierarchy[-1]), parent)):
            # A compiler needs the binutils of its own generation.
            for own in self._catalog.read(core).builddependencies:
                if own.name == "binutils" and self._find(module := own.module(hierarchy[-1]), parent):
                    return module
        if not (path := self._find(self.module_of(dependency, original), original)):
            return None
        recipe = self._catalog.read(path)
        toolchain = next((each for each in hierarchy if each.name == recipe.toolchain.name), hierarchy[-1])
        recipe = tried(self._catalog, recipe, {"toolchain": toolchain._asdict()})
        return self._given.setdefault(recipe.module, recipe).module

    def resolve(self) -> dict[str, Resolved]:
        """Resolve all packages, dependencies first. The walk has its own stack, so that no chain is too deep."""
        done: dict[str, Resolved] = {}
        for root in self._named.values():
            if root.module in done:
                continue
            first = Resolved(root.module, root.path, root)
            chain = {root.module: (first, self._edges(first))}
            while chain:
                parent, edges = next(reversed(chain.values()))
                if (edge := next(edges, None)) is None:
                    done[parent.module] = chain.pop(parent.module)[0]
                    continue
                parameter, dependency, module = edge
                assert parent.recipe
                if module in chain:
                    cycle = [*list(chain)[list(chain).index(module) :], module]
                    message = f"a dependency cycle: {_arrows(cycle)}"
                    parent.problems.append(
                        Problem(
                            "cycle",
                            parent.recipe.diagnostic(
                                parameter, message, "remove one of its links", near=dependency.name
                            ),
                        )
                    )
                    continue
                (parent.builddependencies if parameter == "builddependencies" else parent.dependencies).append(module)
                if module not in done:
                    child = self._load(module, parent.recipe)
                    if not (child.path or child.host or self._is_installed(module)):
                        child.problems.append(self._missing(parent.recipe, parameter, dependency, [*chain, module]))
                    chain[module] = child, self._edges(child)
        return done

    def _find(self, module: str, parent: Recipe) -> Path | None:
        return self._given[module].path if module in self._given else self._catalog.find(module, parent.path)

    def _load(self, module: str, parent: Recipe) -> Resolved:
        if package_of(module).lower() in self._use_host and module not in self._named:
            return Resolved(module, host=True)
        resolved = Resolved(module, self._find(module, parent))
        try:
            if resolved.path:
                recipe = self._given.get(module) or self._catalog.read(resolved.path)
                if recipe.module != module:
                    raise RecipeError(
                        recipe.describe(
                            "version",
                            f"the file's name says {module}, but it builds {recipe.module}",
                            "rename the file",
                        )
                    )
                resolved.recipe = recipe
        except RecipeError as error:
            resolved.problems.append(Problem("recipe", error.cause))
        return resolved

    def _edges(self, resolved: Resolved) -> Iterator[tuple[str, Dependency, str]]:
        if not (recipe := resolved.recipe):
            return
        wanted = {
            "toolchain": [] if recipe.toolchain == SYSTEM else [as_dependency(recipe.toolchain)],
            "dependencies": recipe.dependencies,
            "builddependencies": recipe.builddependencies,
        }
        seen, filters = set(), self._filters
        if resolved.module in self._left_out:
            filters = [each.replace("/", "=") for each in self._left_out[resolved.module]]
        try:
            for parameter, dependencies in wanted.items():
                for dependency in dependencies:
                    if any(_matches(dependency, each) for each in filters):
                        resolved.left_out.append(f"{dependency.name}/{dependency.version}")
                    elif not dependency.external and (module := self.module_of(dependency, recipe)) not in seen:
                        seen.add(module)
                        yield parameter, dependency, module
        except RecipeError as error:  # In the recipe of a toolchain.
            resolved.problems.append(Problem("recipe", error.cause))

    def _missing(self, parent: Recipe, parameter: str, dependency: Dependency, chain: list[str]) -> Problem:
        similar = self._catalog.similar(chain[-1], parent.path)
        hint = f"near matches: {', '.join(similar)}" if similar else "name its folder with --robot-paths"
        message = f"no recipe for {chain[-1]}, which is needed by {_arrows(chain[:-1])}"
        return Problem("dependency", parent.diagnostic(parameter, message, hint, near=dependency.name))


def _matches(dependency: Dependency, specification: str) -> bool:
    """Whether a dependency matches NAME, NAME=VERSION or NAME=[LOW:HIGH].

    A bracket that faces away excludes its end.
    """
    name, _, versions = specification.partition("=")
    if name != dependency.name or ":" not in versions:
        return name == dependency.name and versions in ("", dependency.version)
    low, high = versions[1:-1].split(":")
    version, lowest, highest = map(version_key, (dependency.version, low, high))
    above = not low or version > lowest or (version == lowest and versions[0] == "[")
    return above and (not high or version < highest or (version == highest and versions[-1] == "]"))


def _arrows(chain: list[str]) -> str:
    if len(chain) > 2 * _SHOWN_CHAIN:
        chain = [*chain[:_SHOWN_CHAIN], f"({len(chain) - 2 * _SHOWN_CHAIN} more)", *chain[-_SHOWN_CHAIN:]]
    return " → ".join(chain)
