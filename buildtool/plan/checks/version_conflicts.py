"""Packages whose modules would load two versions of one package."""

from collections import Counter
from collections.abc import Iterator

from buildtool.plan.plan import Package, Plan
from buildtool.plan.problem import Problem
from buildtool.recipes.names import package_of


class VersionConflicts:
    def __init__(self, plan: Plan) -> None:
        self._packages = plan.packages
        modules = [module for module, package in plan.packages.items() if _has_own_module(package)]
        counts = Counter(map(package_of, modules))
        contested = {module for module in modules if counts[package_of(module)] > 1}
        self._loads: dict[str, frozenset[str]] = {}
        """For each package, the modules that loading it loads, of the names that the plan has more than once."""
        for module, package in plan.packages.items():
            below = (self._loads.get(each, ()) for each in package.dependencies)
            self._loads[module] = frozenset([module] if module in contested else ()).union(*below)

    def problems(self, package: Package) -> Iterator[Problem]:
        """A conflict is told once, of the lowest package to be built that has it."""
        assert package.recipe
        own = self._conflicts(package.module)
        if not own:
            return
        built = (each for each in package.dependencies if self._packages[each].action == "build")
        told = {name for each in built for name in self._conflicts(each)}
        for name in sorted(own.keys() - told):
            versions = " and ".join(self._with_origin(package, module) for module in own[name])
            message = f"{package.module} would load both {versions}, and modules allow one version of a package"
            hint = f"have them depend on the same {name}; 'bt plan --why {name}' shows the chains"
            yield Problem("conflict", package.recipe.diagnostic("dependencies", message, hint, near=name))

    def _conflicts(self, module: str) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for each in self._loads[module]:
            by_name.setdefault(package_of(each), []).append(each)
        return {name: sorted(modules) for name, modules in by_name.items() if len(modules) > 1}

    def _with_origin(self, package: Package, module: str) -> str:
        if module == package.module or module in package.dependencies:
            return module
        return f"{module} (through {next(each for each in package.dependencies if module in self._loads[each])})"


def _has_own_module(package: Package) -> bool:
    """An alias is only another name for a version, and nothing is loaded for a package of the host."""
    return bool(package.recipe and not package.recipe.is_alias)
