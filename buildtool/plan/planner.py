"""Decide what to do with each package that a request needs."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from buildtool.cache import Cache
from buildtool.node.host import find_on_host
from buildtool.plan.changes import changes_of
from buildtool.plan.checks import Checks
from buildtool.plan.plan import Action, Extent, Package, Plan, Problem, State
from buildtool.plan.resolve import Resolved, Resolver
from buildtool.plan.toolchains import COMPILERS
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.parameters import OF_THE_MODULE
from buildtool.recipes.parts import extensions_of, files_of
from buildtool.recipes.places import RecipeError
from buildtool.recipes.recipe import Recipe
from buildtool.settings import Settings
from buildtool.store.installs import Install, dependents, find_install, list_installs, read_module_file
from buildtool.store.layout import Layout, Placement
from buildtool.store.modulefile import ModuleFile
from buildtool.store.receipt import Receipt, extension_entry
from buildtool.stored import Damaged


class Easyblocks(Protocol):
    def problems(self, recipe: Recipe, planned: Collection[str]) -> Iterable[Problem]:
        """`planned` has the names, in lower case, of all the packages in the plan."""

    def compiles(self, recipe: Recipe) -> bool: ...


class Request(NamedTuple):
    recipes: Sequence[Recipe]
    known: Sequence[Recipe] = ()
    """Those that earlier entries of an easystack install."""
    rebuild: bool = False
    rebuild_outdated: bool = False
    keep_outdated: bool = False
    """The recipes are entries of an easystack, which a changed recipe does not make it build again."""
    report: bool = False
    only_deps: bool = False
    can_resume: Callable[[str], bool] = lambda module: False
    extent: Extent = "whole"


class Planner:
    def __init__(self, settings: Settings, catalog: Catalog, easyblocks: Easyblocks, request: Request) -> None:
        self._settings = settings
        self._catalog = catalog
        self._easyblocks = easyblocks
        self._request = request
        self._layout = Layout(settings.installpath, hierarchical=settings.hierarchical)
        self._checks = Checks(settings, catalog.collections, catalog.cache)
        self._placements: dict[str, Placement] = {}
        self._names: set[str] = set()

    def plan(self) -> Plan:
        resolved = self._resolve()
        named = {recipe.module for recipe in self._request.recipes}
        packages: dict[str, Package] = {}
        needed = set() if self._request.only_deps else set(named)
        for each in reversed(resolved.values()):
            package = packages[each.module] = self._package(each, each.module in named, each.module in needed)
            if package.action == "build" or (package.named and self._request.only_deps):
                needed.update(package.needs)
            elif each.module in needed:  # What was only needed to build it, or came from the host, need not be there.
                receipt = package.install and package.install.receipt
                needed.update(receipt.dependencies if receipt else package.dependencies)
        on_throwaway: set[str] = set()
        for module in resolved:  # What is built on a throwaway prefix would break when that is thrown away.
            if (package := packages[module]).throwaway or on_throwaway.intersection(package.needs):
                on_throwaway.add(module)
                packages[module] = package.replace(throwaway=package.action == "build")
        if building := [each for each in packages.values() if each.action == "build" and each.recipe]:
            from buildtool.plan.fit import Fit

            fit = Fit(self._settings, self._easyblocks.compiles)
            packages |= {each.module: fit.fitted(each, packages) for each in building}
        return Plan({module: packages[module] for module in resolved}, self._layout)

    def _resolve(self) -> dict[str, Resolved]:
        resolved = Resolver(
            self._catalog,
            lambda module: bool(find_install(self._layout, module)),
            self._request.recipes,
            known=self._request.known,
            use_host=self._settings.use_host,
            filters=self._settings.filter_deps,
        ).resolve()
        self._names = {module.partition("/")[0].lower() for module in resolved}
        if self._settings.hierarchical:
            from buildtool.plan.hierarchy import placements

            self._placements = placements(resolved)
            self._layout = self._layout._replace(
                module_paths={module: each.path for module, each in self._placements.items()}
            )
        return resolved

    def _package(self, resolved: Resolved, named: bool, needed: bool) -> Package:
        if resolved.host:
            return self._from_host(resolved.module, needed)
        request, recipe, install = self._request, resolved.recipe, find_install(self._layout, resolved.module)
        receipt, placement = install and install.receipt, self._placements.get(resolved.module)
        changes: tuple[str, ...] = ()
        try:
            changes = tuple(changes_of(recipe, receipt, self._catalog.collections)) if recipe and receipt else ()
        except RecipeError as error:  # In an extension or a component.
            resolved.problems.append(Problem("recipe", str(error)))
        state: State = "missing" if not install else "outdated" if changes else "installed"
        action: Action = "none"
        throwaway = bool(install and named and request.report and not request.rebuild)
        extent = self._extent(recipe, install, named) if not throwaway else "whole"
        resume = extent == "whole" and request.can_resume(resolved.module)
        renew = request.rebuild_outdated or (named and not request.keep_outdated)
        if (
            not install
            or throwaway
            or extent != "whole"
            or (named and (request.rebuild or resume))
            or (changes and renew)
        ):
            action = "build"
        elif recipe and receipt and not self._is_published(recipe, receipt):
            gone = not read_module_file(self._layout, recipe.module, self._settings.module_syntax).strip()
            action = "republish" if gone or not changes else "none"
            state = "missing" if gone and not changes else state
        package = Package(
            module=resolved.module,
            recipe=recipe,
            path=resolved.path,
            named=named,
            state=state,
            action=action if needed else "none",
            install=install,
            dependencies=tuple(resolved.dependencies),
            builddependencies=tuple(resolved.builddependencies),
            changes=changes,
            reported=named and request.report,
            throwaway=throwaway,
            extent=extent,
            anew=named and (request.rebuild or request.report),
            resume=resume,
            placement=placement,
        )
        problems = (*resolved.problems, *self._problems(package)) if needed else tuple(resolved.problems * named)
        if extent == "extensions" and not package.parts:
            stale = recipe and receipt and not self._is_published(recipe, receipt)
            package = package.replace(action="republish" if stale else "none")
        return package.replace(problems=problems) if problems else package

    def _is_published(self, recipe: Recipe, receipt: Receipt) -> bool:
        placement = self._placements.get(recipe.module)
        file = ModuleFile(self._layout, recipe, receipt, self._settings.module_syntax, placement)
        return file.is_current(self._catalog.cache)

    def _holds_strange_files(self, module: str) -> bool:
        """A build that is under way has files in its prefix too, and a journal or a lock until it is installed."""
        layout = self._layout
        if not ((prefix := layout.prefix(module)).is_dir() and os.listdir(prefix)):
            return False
        busy = layout.journal(module).exists() or layout.easybuild_lock(module).exists()
        return not busy and prefix.is_dir() and not find_install(layout, module)

    def _extent(self, recipe: Recipe | None, install: Install | None, named: bool) -> Extent:
        if self._request.extent == "extensions":
            return "extensions" if install and named else "whole"
        only_a_module = recipe and not files_of(recipe) and not install if self._request.extent == "module" else False
        return self._request.extent if (named or not install) and not only_a_module else "whole"

    def _from_host(self, module: str, needed: bool) -> Package:
        name, problems = module.partition("/")[0], []
        host = find_on_host(name, self._settings.environ, self._settings.host_path) if needed else None
        if needed and not host:
            problems.append(
                f"use-host names {name}, but neither a program on PATH nor pkg-config tells of it. Have it "
                f"installed; or, to leave it out unchecked, use --filter-deps={name}."
            )
        if needed and self._settings.hierarchical and (name in COMPILERS or name == "OpenMPI"):
            problems.append(f"a hierarchy of modules needs a module of {name}, so it cannot come from the host")
        found = tuple(Problem("host", each) for each in problems)
        return Package(module, None, None, False, "host", "none", None, problems=found, host=host)

    def _problems(self, package: Package) -> Iterator[Problem]:
        if package.install and not package.throwaway:
            yield from self._install_problems(package, package.install)
        if package.recipe and package.action == "build":
            try:
                yield from self._easyblocks.problems(package.recipe, self._names)
                yield from self._checks.problems(package.recipe, building=package.extent != "module")
            except RecipeError as error:  # In an extension or a component.
                yield Problem("recipe", str(error))
        fresh = package.action == "build" and package.extent == "whole" and not package.install
        if fresh and not self._request.rebuild and self._holds_strange_files(package.module):
            yield Problem(
                "prefix",
                f"{self._layout.prefix(package.module)} holds files that are not an install. Move them away; or "
                "replace them with --rebuild; or, if they are this package, write its module with --module-only.",
            )
        if package.extent == "module" and not (prefix := self._layout.prefix(package.module)).is_dir():
            yield Problem("prefix", f"--module-only: there is nothing in {prefix} to write a module for")

    def _install_problems(self, package: Package, install: Install) -> Iterator[Problem]:
        action, changes, request = package.action, package.changes, self._request
        if install.unreadable and not (action == "build" and isinstance(install.unreadable, Damaged)):
            repair = f". Repair it with: bt install --rebuild {install.module}" * isinstance(
                install.unreadable, Damaged
            )
            yield Problem("receipt", f"{install.unreadable}{repair}")
        elif package.extent == "extensions" and package.recipe and install.receipt:
            now = set(map(extension_entry, extensions_of(package.recipe)))
            others = [each.split()[0] for each in install.receipt.extensions if each not in now]
            if others := others + [each for each in changes if not each.startswith(("exts_", *OF_THE_MODULE))]:
                yield Problem(
                    "outdated",
                    f"--skip only adds extensions, and more of {install.module} has changed ({', '.join(others)}). "
                    "Use --rebuild without it.",
                )
        elif action == "build" and package.extent == "whole":
            if not (request.rebuild or request.rebuild_outdated or package.resume) and (
                users := self._dependents.get(install.module)
            ):
                yield Problem(
                    "outdated",
                    f"{install.module} is installed, but its recipe has changed ({', '.join(changes)}), "
                    f"and it is used by {', '.join(users)}. To replace it under them, add --rebuild.",
                )
        elif install.receipt and not _runs_here(install.receipt.cpu_target, self._catalog.cache):
            yield Problem(
                "cpu",
                f"{install.module} was built for {install.receipt.cpu_target} CPUs, and this node cannot run it. "
                "Use a prefix for each kind of node.",
            )

    @cached_property
    def _dependents(self) -> dict[str, list[str]]:
        return dependents(self._layout, list_installs(self._layout))


def _runs_here(target: str, cache: Cache) -> bool:
    def ask() -> bool:  # That takes longer than a whole plan.
        from buildtool.node.description import can_run

        return can_run(target)

    if target == os.uname().machine:
        return True
    with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
        return cache.get(("cpu", target), boot.read(), ask)
