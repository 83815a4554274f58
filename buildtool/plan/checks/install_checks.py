"""What keeps a plan from using or replacing the installs that are there."""

import os
from collections.abc import Iterator
from functools import cached_property

from buildtool.base.answer_cache import Cache
from buildtool.base.json_record import Damaged
from buildtool.base.traversal import Edges, closure, reversed_edges
from buildtool.plan.outdated import PREFIX
from buildtool.plan.plan import Package, Plan, in_words
from buildtool.plan.problem import Problem
from buildtool.plan.request import Request
from buildtool.recipes.extensions import extensions_of
from buildtool.recipes.names import package_of
from buildtool.recipes.parameters import OF_THE_MODULE
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import Install
from buildtool.store.receipt import Receipt, extension_entry

_SEARCH_PATHS = {"Python": "PYTHONPATH", "Perl": "PERL5LIB", "R": "R_LIBS_SITE"}
"""The search path variable of each language whose packages work with only one version of it."""


class InstallChecks:
    def __init__(self, plan: Plan, request: Request, cache: Cache) -> None:
        self._plan, self._request, self._cache = plan, request, cache

    def problems(self, package: Package) -> Iterator[Problem]:
        if package.install and not package.throwaway:
            yield from self._of_its_install(package, package.install)
        if package.action == "build":
            yield from self._other_languages(package)

    def _of_its_install(self, package: Package, install: Install) -> Iterator[Problem]:
        if isinstance(install.unreadable, Damaged):
            if package.action != "build":
                yield Problem("receipt", f"{install.unreadable}. Repair it with: bt install --rebuild {install.module}")
        elif install.unreadable:
            yield Problem("receipt", str(install.unreadable))
        elif package.whole_build:
            yield from self._used_by_others(package)
            yield from self._other_settings(package)
        elif any(change.what == PREFIX for change in package.changes):
            yield Problem("receipt", install.move_explained)
        elif self._request.extent == "extensions" and package.named and package.recipe and install.receipt:
            yield from _more_than_extensions(package, package.recipe, install.receipt)
        elif install.receipt and not _runs_here(install.receipt.cpu_target, self._cache):
            yield Problem(
                "cpu",
                f"{install.module} was built for {install.receipt.cpu_target} CPUs, and this node cannot run it. "
                "Use a prefix for each kind of node.",
            )

    def _used_by_others(self, package: Package) -> Iterator[Problem]:
        request, packages = self._request, self._plan.packages
        if request.rebuild or request.rebuild_outdated or request.rebuild_dependents or package.resumes:
            return
        staying = [each for each in self._users(package.module) if not (each in packages and packages[each].replaces)]
        if staying:
            yield Problem(
                "outdated",
                f"{package.module} is outdated ({in_words(package.changes)}), and it is used by {', '.join(staying)}. "
                "To replace it under them, add --rebuild; to rebuild them with it, add --rebuild-dependents.",
            )

    def _other_settings(self, package: Package) -> Iterator[Problem]:
        """Refuse to rebuild a dependent with other settings, since nobody has asked for it to change."""
        changes = [change for change in package.changes if change.by_settings]
        if changes and self._request.rebuild_dependents and not (package.named or self._request.rebuild_outdated):
            yield Problem(
                "outdated",
                f"{package.module} would be rebuilt with other settings than it has ({in_words(changes)}). "
                "Give the ones that it was built with; or, to change it, add --rebuild-outdated.",
            )

    @cached_property
    def _users(self) -> Edges:
        return reversed_edges(self._plan.installs.all, self._plan.installs.runs_with)

    def _other_languages(self, package: Package) -> Iterator[Problem]:
        """Refuse to load packages for the host's Python, Perl or R beside a module of another version of it."""
        if not self._for_a_host_language:
            return
        loaded = closure(package.dependencies, self._plan.runs_with)
        languages = {package_of(each): each for each in loaded if each not in self._from_host}
        for module, name, version in self._for_a_host_language:
            other = languages.get(name, "")
            if module in loaded and other and not other.partition("/")[2].startswith(f"{version}."):
                yield Problem(
                    "outdated",
                    f"{module} was built for the host's {name} {version}, and {package.module} would load it beside "
                    f"{other}. Build it on that one: have its recipe depend on it, and add --rebuild-outdated.",
                )

    @cached_property
    def _from_host(self) -> set[str]:
        return {module for module, package in self._plan.packages.items() if package.state == "host"}

    @cached_property
    def _for_a_host_language(self) -> list[tuple[str, str, str]]:
        """(module, language, MAJOR.MINOR) for each kept install that has packages for the host's Python, Perl or R."""
        return [
            (module, host.name, ".".join(host.version.split(".")[:2]))
            for module, package in self._plan.packages.items()
            if package.install and (receipt := package.install.receipt) and not package.whole_build
            for host in receipt.host
            if any(path.variable == _SEARCH_PATHS.get(host.name) for path in receipt.environment.paths)
        ]


def _more_than_extensions(package: Package, recipe: Recipe, receipt: Receipt) -> Iterator[Problem]:
    now = set(map(extension_entry, extensions_of(recipe)))
    others = [each.split()[0] for each in receipt.extensions if each not in now]
    others += [change.what for change in package.changes if not change.what.startswith(("exts_", *OF_THE_MODULE))]
    if others:
        yield Problem(
            "outdated",
            f"--skip only adds extensions, and more of {package.module} has changed ({', '.join(others)}). "
            "Use --rebuild without it.",
        )


def _runs_here(target: str, cache: Cache) -> bool:
    def ask() -> bool:  # This is slow, so the answer is cached until the node reboots.
        from buildtool.toolchains.cpu_target import can_run

        return can_run(target)

    if target == os.uname().machine:
        return True
    with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
        return cache.get(("cpu", target), boot.read(), ask)
