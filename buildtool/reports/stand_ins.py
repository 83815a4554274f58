"""What a package was built or tested with in place of what its recipe asks for."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from buildtool.base.traversal import closure
from buildtool.install.run import Run
from buildtool.node.host import HostPackage, find_on_host
from buildtool.plan.plan import Package
from buildtool.recipes.dependencies import SYSTEM, Dependency
from buildtool.recipes.names import package_of
from buildtool.recipes.recipe import Recipe
from buildtool.reports.record import StandIn
from buildtool.toolchains.hierarchy import as_dependency


class _Providers(NamedTuple):
    """The modules and host packages that provided one package's dependencies."""

    modules: Sequence[str]
    to_run: Sequence[str]
    """The modules that the package's dependents load too."""
    host: Sequence[HostPackage]
    left_out: Sequence[str] = ()


class StandIns:
    def __init__(self, run: Run) -> None:
        self._run, self._packages = run, run.plan.packages
        self._providers = functools.cache(self._find_providers)
        self._own = functools.cache(lambda module: tuple(self._find_own(module)))
        self._on_host = functools.cache(lambda name: find_on_host(name, run.settings.environ, run.settings.host_path))

    def of(self, package: str) -> tuple[StandIn, ...]:
        """The package's own stand-ins, and then those of the modules that were loaded for it."""
        inherited: dict[StandIn, StandIn] = {}
        for module in self._loaded_with(self._providers(package).modules):
            for each in self._own(module):  # Hundreds may share one, such as the host's compiler. The nearest is kept.
                inherited.setdefault(each.replace(module=""), each)
        return (*self._own(package), *inherited.values())

    def _loaded_with(self, modules: Sequence[str]) -> list[str]:
        return closure(modules[::-1], lambda module: self._providers(module).to_run)[::-1]

    def _find_own(self, module: str) -> Iterator[StandIn]:
        providers, package = self._providers(module), self._packages.get(module)
        asked = _versions_asked(package.recipe) if package and package.recipe else {}
        for host in dict.fromkeys(providers.host):
            yield StandIn(module, host.name, asked.get(host.name, ""), "host", host.version)
        for name, _, version in (each.partition("/") for each in dict.fromkeys(providers.left_out)):
            yield StandIn(module, name, version, "left out")

    def _is_built(self, package: Package) -> bool:
        """Whether this run builds it. Then the plan tells: a failed or a throwaway build leaves no receipt."""
        return self._run.goal == "install" and package.action == "build"

    def _find_providers(self, module: str) -> _Providers:
        package = self._packages.get(module)
        if package and self._is_built(package):
            return self._as_planned(package)
        install = self._run.plan.installs.find(module)
        if install and (receipt := install.receipt):
            modules, host = (*receipt.dependencies, *receipt.builddependencies), (*receipt.host, *receipt.build_host)
            providers = _Providers(modules, receipt.dependencies, host, receipt.left_out)
            return providers if receipt.fingerprint or not package else _with_left_out(providers, package)
        if not package:
            return _Providers((), (), ())
        return _Providers(package.needs, self._without_host(package.dependencies), ())  # EasyBuild installed it.

    def _as_planned(self, package: Package) -> _Providers:
        modules = self._without_host(package.needs)
        host = [found for each in package.needs if (found := self._packages[each].host)]
        if package.recipe and not package.problems and (wanted := self._run.registry.from_host(package.recipe)):
            loaded = self._loaded_with(modules)
            there = {*map(package_of, loaded), *(each.name for each in host)}
            host += [found for name in wanted if name not in there and (found := self._on_host(name))]
        return _Providers(modules, self._without_host(package.dependencies), host, package.left_out)

    def _without_host(self, modules: Sequence[str]) -> list[str]:
        return [module for module in modules if self._packages[module].state != "host"]


def _with_left_out(providers: _Providers, package: Package) -> _Providers:
    """Add the filtered dependencies to a receipt of format 1: those of an unchanged recipe that the install lacks."""
    if not package.recipe or any(change.what.endswith("dependencies") for change in package.changes):
        return providers
    there = {*map(package_of, providers.modules), *(host.name for host in providers.host)}
    lacking = [f"{each.name}/{each.version}" for each in _dependencies(package.recipe) if each.name not in there]
    return providers._replace(left_out=lacking)


def _dependencies(recipe: Recipe) -> list[Dependency]:
    toolchain = [] if recipe.toolchain == SYSTEM else [as_dependency(recipe.toolchain)]
    return [each for each in (*toolchain, *recipe.builddependencies, *recipe.dependencies) if not each.external]


def _versions_asked(recipe: Recipe) -> dict[str, str]:
    allowed = {each[0]: str(each[1]) for each in recipe["allow_system_deps"] if each[1:]}
    return allowed | {each.name: each.version for each in _dependencies(recipe)}
