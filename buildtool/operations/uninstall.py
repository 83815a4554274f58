"""Remove installs, and never one that another needs to run."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.signals import uninterrupted
from buildtool.base.traversal import Edges, closure, reversed_edges
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import changes_below
from buildtool.store.layout import Layout
from buildtool.store.locks import lock_all
from buildtool.store.outdated_marks import mark_outdated
from buildtool.store.recovery import holder_of, recover
from buildtool.store.removal import check_removable
from buildtool.store.replaced import kept_trees
from buildtool.store.transaction import Transaction


class UninstallRequest(NamedTuple):
    modules: Sequence[str]
    dependents: bool = False
    """Whether to remove the installs that need `modules` to run, too."""
    unused: bool = False
    """Whether to remove the installs that came only as dependencies, and that nothing needs any more."""


class Removed(NamedTuple):
    module: str
    kept: list[Path]
    """The directories in which files stay that bt did not write."""


def to_remove(installs: InstallGraph, request: UninstallRequest) -> list[str]:
    """The modules to remove, dependents first. Raises UsageError if any of them cannot be removed."""
    doomed = set(request.modules)
    spare = {each for each in installs.all if _is_only_a_dependency(installs, each)} if request.unused else set()
    needs = _needs_to_run(installs, None if request.dependents else doomed | spare)
    users = reversed_edges(installs.all, needs)
    if request.dependents:
        doomed.update(closure(doomed, users))
    doomed |= spare.difference(closure(installs.all.keys() - doomed - spare, needs))
    for module in sorted(doomed):
        if others := [user for user in users(module) if user not in doomed]:
            hint = "remove those too with --dependents, or keep it"
            raise UsageError(f"{module} is needed by {', '.join(others)}; {hint}")
        if install := installs.find(module):
            check_removable(installs.layout, install)
    return [module for module in closure(sorted(doomed), users) if module in doomed]


def uninstall(workspace: Workspace, request: UninstallRequest, observer: Observer) -> Iterator[Removed]:
    """Remove the requested installs.

    The list is decided again under the locks, since a build that uses one of them may end at any time.
    """
    layout, tell = workspace.layout, observer.say
    locked = to_remove(InstallGraph(layout), request) if request.dependents or request.unused else list(request.modules)
    while locked:
        with lock_all(layout, locked, (), lambda busy: tell(f"{busy}: waiting: it {holder_of(layout, busy)}")):
            for module in locked:
                for note in recover(layout, module):
                    tell(f"{module}: {note}")
            installs = InstallGraph(layout)
            if set(doomed := to_remove(installs, request)) <= set(locked):
                _mark_those_left_outdated(installs, doomed)
                yield from (_remove(layout, module, tell) for module in doomed)
                return
        locked = doomed


def _mark_those_left_outdated(installs: InstallGraph, doomed: Collection[str]) -> None:
    """Mark the dependents that are outdated because of an install that is being removed.

    A program still contains the old build of a static library after the new build is gone.
    """
    for module in installs.dependents_of(doomed):
        install = installs.all[module]
        if reasons := {each.what: each.words for each in changes_below(install, installs) if each.what in doomed}:
            mark_outdated(installs.layout, install, reasons)


def _remove(layout: Layout, module: str, tell: Callable[[str], None]) -> Removed:
    with uninterrupted():
        for note in Transaction.describe(layout, module, "").remove():
            tell(f"{module}: {note}")
    prefix = layout.prefix(module)
    return Removed(module, [tree for tree in (prefix, *kept_trees(layout, module)) if any(tree.glob("*"))])


def _is_only_a_dependency(installs: InstallGraph, module: str) -> bool:
    return bool(installs.all[module].receipt) and installs.layout.dependency_mark(module).exists()


def _needs_to_run(installs: InstallGraph, at_stake: Collection[str] | None) -> Edges:
    """A function that gives an install's run-time dependencies.

    A receipt of format 1 does not say what its files link to, so they are read if a build dependency may be removed.
    """

    @functools.cache
    def needs(module: str) -> Sequence[str]:
        install, listed = installs.find(module), installs.runs_with(module)
        if not (install and install.receipt and install.receipt.links is None and install.receipt.builddependencies):
            return listed
        if at_stake is not None and not any(each in at_stake for each in installs.stood_on(module)):
            return listed
        from buildtool.store.libraries import links_of

        linked = installs.layout.modules_holding(links_of(install.prefix).paths)
        return (*listed, *(each for each in linked if each != module and each not in listed))

    return needs
