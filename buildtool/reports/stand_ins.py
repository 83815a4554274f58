"""What a package was built or tested with in place of what its recipe asks for."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from buildtool.node.host import HostPackage, find_on_host
from buildtool.plan.plan import Package
from buildtool.plan.toolchains import as_dependency
from buildtool.recipes.dependencies import SYSTEM, Dependency
from buildtool.recipes.recipe import Recipe
from buildtool.reports.record import StandIn
from buildtool.scheduler.run import Run
from buildtool.store.installs import find_install


class _Origins(NamedTuple):
    """Where one package got what it needs."""

    modules: Sequence[str]
    to_run: Sequence[str]
    """Those of the modules that its dependents load too."""
    host: Sequence[HostPackage]


class StandIns:
    def __init__(self, run: Run) -> None:
        self._run, self._packages = run, run.plan.packages
        self._origins = functools.cache(self._find_origins)
        self._own = functools.cache(lambda module: tuple(self._find_own(module)))
        self._on_host = functools.cache(lambda name: find_on_host(name, run.settings.environ, run.settings.host_path))

    def of(self, package: str) -> tuple[StandIn, ...]:
        """Those of the package itself, and then those of the modules that were loaded for it."""
        inherited: dict[StandIn, StandIn] = {}
        for module in self._loaded_with(self._origins(package).modules):
            for each in self._own(module):  # Hundreds may share one, such as the host's compiler. The nearest is kept.
                inherited.setdefault(each.replace(module=""), each)
        return (*self._own(package), *inherited.values())

    def _loaded_with(self, modules: Sequence[str]) -> list[str]:
        found = list(dict.fromkeys(modules))
        seen = set(found)
        for module in found:
            found += [each for each in self._origins(module).to_run if each not in seen]
            seen.update(self._origins(module).to_run)
        return found

    def _find_own(self, module: str) -> Iterator[StandIn]:
        origins, package = self._origins(module), self._packages.get(module)
        asked = _versions_asked(package.recipe) if package and package.recipe else {}
        for host in dict.fromkeys(origins.host):
            yield StandIn(module, host.name, asked.get(host.name, ""), "host", host.version)
        if not (package and package.recipe and self._is_made_from_its_recipe(package)):
            return
        there = {*map(_name, origins.modules), *(host.name for host in origins.host)}
        there.update(_name(each) for each in package.needs if self._is_built(package))
        for dependency in _dependencies(package.recipe):
            if dependency.name not in there:
                there.add(dependency.name)
                yield StandIn(module, dependency.name, dependency.version, "left out")

    def _is_built(self, package: Package) -> bool:
        """Whether this run builds it. Then the plan tells: a failed or a throwaway build leaves no receipt."""
        return self._run.goal == "install" and package.action == "build"

    def _is_made_from_its_recipe(self, package: Package) -> bool:
        """Whether a dependency that the recipe names and the package lacks must have been left out."""
        if self._is_built(package):
            return not package.problems
        changed = {"dependencies", "builddependencies"}.intersection(package.changes)
        return bool(package.install and package.install.receipt) and not changed

    def _find_origins(self, module: str) -> _Origins:
        package = self._packages.get(module)
        if package and self._is_built(package):
            return self._as_planned(package)
        install = package.install if package else find_install(self._run.layout, module)
        if receipt := install and install.receipt:
            modules = (*receipt.dependencies, *receipt.builddependencies)
            return _Origins(modules, receipt.dependencies, (*receipt.host, *receipt.build_host))
        if not package:
            return _Origins((), (), ())
        return _Origins(package.needs, self._without_host(package.dependencies), ())  # EasyBuild installed it.

    def _as_planned(self, package: Package) -> _Origins:
        modules = self._without_host(package.needs)
        host = [found for each in package.needs if (found := self._packages[each].host)]
        if package.recipe and not package.problems and (wanted := self._run.registry.from_host(package.recipe)):
            loaded = self._loaded_with(modules)
            there = {*map(_name, loaded), *(each.name for each in host)}
            host += [found for name in wanted if name not in there and (found := self._on_host(name))]
        return _Origins(modules, self._without_host(package.dependencies), host)

    def _without_host(self, modules: Sequence[str]) -> list[str]:
        return [module for module in modules if self._packages[module].state != "host"]


def _name(module: str) -> str:
    return module.partition("/")[0]


def _dependencies(recipe: Recipe) -> list[Dependency]:
    toolchain = [] if recipe.toolchain == SYSTEM else [as_dependency(recipe.toolchain)]
    return [each for each in (*toolchain, *recipe.builddependencies, *recipe.dependencies) if not each.external]


def _versions_asked(recipe: Recipe) -> dict[str, str]:
    allowed = {each[0]: str(each[1]) for each in recipe["allow_system_deps"] if each[1:]}
    return allowed | {each.name: each.version for each in _dependencies(recipe)}
