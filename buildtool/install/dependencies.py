"""What installed packages bring: their environments, and what they took from the host."""

import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.traversal import closure
from buildtool.node.host import HostPackage
from buildtool.plan.graph import InstallGraph
from buildtool.plan.plan import Package
from buildtool.store.easybuild_installs import read_foreign_module
from buildtool.store.environment import Environment, describe_environment
from buildtool.store.installs import read_module_file
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.modules.aliases import alias_target


class Loaded(NamedTuple):
    environment: Environment
    dependencies: tuple[str, ...]
    host: tuple[HostPackage, ...] = ()


def load_order(modules: Iterable[str], installs: InstallGraph, packages: Mapping[str, Package]) -> dict[str, Loaded]:
    """The installed modules and all that they need to run, dependencies first."""
    describe = functools.cache(lambda module: _describe(module, installs, packages))
    return {module: describe(module) for module in closure(modules, lambda each: describe(each).dependencies)}


def _describe(module: str, installs: InstallGraph, packages: Mapping[str, Package]) -> Loaded:
    layout = installs.layout
    if not (install := installs.find(module)):
        raise ExternalError(f"{module} is needed, and is no longer installed: bt install {module}")
    if install.unreadable:
        raise install.unreadable
    if install.moved_from:
        raise UsageError(install.move_explained)
    if receipt := install.receipt:
        return Loaded(receipt.environment, receipt.dependencies, receipt.host)
    package = packages.get(module)
    planned = tuple(each for each in package.dependencies if packages[each].install) if package else ()
    for syntax in MODULE_EXTENSIONS:
        if text := read_module_file(layout, module, syntax):
            environment, loads = read_foreign_module(text, syntax, str(install.prefix))
            # A module of a hierarchy has short names, and one that is not in this tree cannot be looked into.
            return Loaded(environment, planned if layout.hierarchical else _installed(loads, layout))
    if not layout.hierarchical and (target := alias_target(layout, module)):
        return Loaded(Environment((), {}, {}), (target,))
    return Loaded(describe_environment(module, install.prefix, package.recipe if package else None), planned)


def _installed(modules: Iterable[str], layout: Layout) -> tuple[str, ...]:
    return tuple(module for module in modules if layout.prefix(module).is_dir())
