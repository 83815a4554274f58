"""Decide what to do with each package that a request needs."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from buildtool.files import sha256
from buildtool.plan.checks import Checks
from buildtool.plan.plan import Action, Package, Plan, Problem, State
from buildtool.plan.resolve import Resolved, Resolver
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.parts import files_of, patches_of
from buildtool.recipes.recipe import Recipe
from buildtool.settings import Settings
from buildtool.sources.shelf import beside_recipe
from buildtool.store.installs import Install, find_install, list_installs, read_module_file
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.modulefile import is_current
from buildtool.store.receipt import Receipt, inputs_of
from buildtool.stored import Damaged

EasyblockProblems = Callable[[Recipe], Iterable[Problem]]


class Request(NamedTuple):
    recipes: Sequence[Recipe]
    rebuild: bool = False
    rebuild_outdated: bool = False
    report: bool = False


class Planner:
    def __init__(self, settings: Settings, catalog: Catalog, easyblock_problems: EasyblockProblems) -> None:
        self._settings = settings
        self._catalog = catalog
        self._easyblock_problems = easyblock_problems
        self._layout = Layout(settings.installpath)
        self._install = functools.cache(functools.partial(find_install, self._layout))
        self._checks = Checks(settings, catalog.collections)

    def plan(self, request: Request) -> Plan:
        resolved = Resolver(self._catalog, lambda module: bool(self._install(module)), request.recipes).resolve()
        named = {recipe.module for recipe in request.recipes}
        packages: dict[str, Package] = {}
        needed = set(named)
        for each in reversed(resolved.values()):
            package = packages[each.module] = self._package(each, each.module in named, each.module in needed, request)
            if each.module in needed:  # What was only needed to build an installed package need not be there.
                needed.update(package.needs if package.action == "build" else package.dependencies)
        on_throwaway: set[str] = set()
        for module in resolved:  # What is built on a throwaway prefix would break when that is thrown away.
            if (package := packages[module]).throwaway or on_throwaway.intersection(package.needs):
                on_throwaway.add(module)
                packages[module] = dataclasses.replace(package, throwaway=package.action == "build")
        return Plan({module: packages[module] for module in resolved})

    def _package(self, resolved: Resolved, named: bool, needed: bool, request: Request) -> Package:
        recipe, install = resolved.recipe, self._install(resolved.module)
        receipt = install and install.receipt
        changes = tuple(self._changes(recipe, receipt)) if recipe and receipt else ()
        state: State = "missing" if not install else "outdated" if changes else "installed"
        action: Action = "none"
        problems = list(resolved.problems)
        throwaway = bool(install and named and request.report and not request.rebuild)
        if not install or throwaway or (named and request.rebuild) or (changes and (named or request.rebuild_outdated)):
            action = "build"
        elif recipe and receipt and not is_current(self._layout, recipe, receipt, self._settings.module_syntax):
            gone = not read_module_file(self._layout, recipe.module, self._settings.module_syntax).strip()
            action = "republish" if gone or not changes else "none"
            state = "missing" if gone and not changes else state
        if install and not throwaway:
            problems += self._install_problems(install, action, changes, request)
        if recipe and action == "build":
            problems += [*self._easyblock_problems(recipe), *self._checks.problems(recipe)]
        return Package(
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
            problems=tuple(problems) if needed else (),
            reported=named and request.report,
            throwaway=throwaway,
        )

    def _changes(self, recipe: Recipe, receipt: Receipt) -> Iterator[str]:
        inputs = inputs_of(recipe)
        yield from (name for name in sorted({*inputs, *receipt.inputs}) if inputs.get(name) != receipt.inputs.get(name))
        patches = set(patches_of(recipe))
        for source in files_of(recipe):
            beside = source in patches and beside_recipe(source, recipe.path, self._catalog.collections)
            used = receipt.sources.get(source.filename)
            if used and ((beside and sha256(beside) != used) or (source.checksums and used not in source.checksums)):
                yield source.filename

    def _install_problems(
        self, install: Install, action: Action, changes: Sequence[str], request: Request
    ) -> Iterator[Problem]:
        if install.unreadable and not (action == "build" and isinstance(install.unreadable, Damaged)):
            repair = f". Repair it with: bt install --rebuild {install.module}" * isinstance(
                install.unreadable, Damaged
            )
            yield Problem("receipt", f"{install.unreadable}{repair}")
        elif action == "build":
            if not (request.rebuild or request.rebuild_outdated) and (users := self._dependents(install.module)):
                yield Problem(
                    "outdated",
                    f"{install.module} is installed, but its recipe has changed ({', '.join(changes)}), "
                    f"and it is used by {', '.join(users)}. To replace it under them, add --rebuild.",
                )
        elif install.receipt and not _runs_here(install.receipt):
            yield Problem(
                "cpu",
                f"{install.module} was built for {install.receipt.cpu_target} CPUs, and this node cannot run it. "
                "Use a prefix for each kind of node.",
            )

    def _dependents(self, module: str) -> list[str]:
        def uses(install: Install) -> bool:
            if install.receipt:
                return module in install.receipt.dependencies
            texts = (read_module_file(self._layout, install.module, syntax) for syntax in MODULE_EXTENSIONS)
            return install.module != module and any(module in re.split(r'[\s"]', text) for text in texts)

        return [install.module for install in list_installs(self._layout) if uses(install)]


def _runs_here(receipt: Receipt) -> bool:
    # Asking archspec takes longer than a whole plan, and a compiler's default target is the architecture itself.
    if receipt.cpu_target == os.uname().machine:
        return True
    from buildtool.node.description import can_run

    return can_run(receipt.cpu_target)
