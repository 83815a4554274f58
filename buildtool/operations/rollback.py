"""Bring back the installs that the last rebuilds replaced, all in one transaction."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.signals import uninterrupted
from buildtool.base.traversal import closure
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.plan.installed_recipes import kept_recipe
from buildtool.plan.outdated import changes_below, stood_on_this_build
from buildtool.plan.planner import Planner
from buildtool.plan.request import Request
from buildtool.plan.unloadable import unloadable
from buildtool.store.installs import Install
from buildtool.store.layout import Layout
from buildtool.store.libraries import losses_between, what_would_not_load
from buildtool.store.locks import lock_all
from buildtool.store.modules.module_file import ModuleFile
from buildtool.store.outdated_marks import mark_outdated, marked_reasons
from buildtool.store.ownership import contents_of
from buildtool.store.receipt import Receipt
from buildtool.store.recovery import holder_of, recover, settle_group
from buildtool.store.replaced import Replaced, predecessor, read_replaced
from buildtool.store.transaction import Transaction


class Move(NamedTuple):
    leaving: Receipt
    returning: Install
    """The earlier install. Its `prefix` is the hidden tree that it is kept in."""


def moves_for(layout: Layout, modules: Sequence[str]) -> dict[str, Move]:
    """The moves for the named installs and the dependents rebuilt with them. Raises UsageError if one is impossible."""
    installs = InstallGraph(layout)
    moves = {module: _move(installs, module) for module in modules}
    if groups := {move.leaving.group for move in moves.values()} - {""}:
        for module in installs.dependents_of(modules):
            if (receipt := installs.all[module].receipt) and receipt.group in groups and receipt.replaced:
                moves[module] = _move(installs, module)
    for module, move in moves.items():
        if harmed := unloadable(installs, module, layout.prefix(module), move.returning.prefix, moves):
            hint = "Roll those back first, or with it; or uninstall them."
            raise UsageError(
                "\n".join([f"with the earlier {module}, these could not load their libraries:", *harmed, hint])
            )
        _check_its_needs(move.returning, moves, installs)
    return moves


def roll_back(workspace: Workspace, modules: Sequence[str], observer: Observer) -> dict[str, Move]:
    layout, tell = workspace.layout, observer.say
    moves = moves_for(layout, modules)
    while True:
        locked = list(moves)
        needed = closure(
            (need for move in moves.values() for need in _needs_of(move.returning)), InstallGraph(layout).runs_with
        )
        with lock_all(layout, locked, needed, lambda busy: tell(f"{busy}: waiting: it {holder_of(layout, busy)}")):
            notes = [(module, note) for module in locked for note in recover(layout, module)]
            if (moves := moves_for(layout, modules)).keys() == set(locked):
                _mark_those_of_format_1(installs := InstallGraph(layout), moves)
                for move in moves.values():
                    _mark_if_on_removed_builds(installs, move)
                for module, note in (*notes, *_swap(workspace, moves)):
                    tell(f"{module}: {note}")
                _mention_left_behind(InstallGraph(layout), moves, observer)
                return moves


def _mention_left_behind(installs: InstallGraph, moves: Mapping[str, Move], observer: Observer) -> None:
    if outdated := [each for each in installs.dependents_of(moves) if any(changes_below(installs.all[each], installs))]:
        observer.say(f"These were built on what has left, and are now outdated: {', '.join(outdated)}")


def _rendered_anew(workspace: Workspace, install: Install) -> Replaced:
    """Render an earlier install's module files from its kept recipe.

    A rebuild with a receipt of format 1 did not keep them.
    """
    assert install.receipt
    recipe, settings = kept_recipe(workspace.catalog, install), workspace.settings
    planner = Planner(settings, workspace.catalog, workspace.registry, Request(recipes=[recipe]))
    placement = planner.survey()[install.module].placement
    path = placement.path if placement else ""
    layout = workspace.layout._replace(module_paths={install.module: path} if path else {})
    publication = ModuleFile(layout, recipe, install.receipt, settings.module_syntax, placement).render()
    return Replaced(install.build_id, publication, path)


def _mark_those_of_format_1(installs: InstallGraph, moves: Mapping[str, Move]) -> None:
    """Mark as outdated the dependents with receipts of format 1 that were built on a leaving install.

    Such a receipt is compared by time, so the older dependency would pass for the one that it was built with.
    """
    for install in (installs.all[module] for module in installs.dependents_of(moves)):
        if (receipt := install.receipt) and not receipt.fingerprint:
            below = (each for each in installs.stood_on(install.module) if each in moves)
            leaving = [each for each in below if moves[each].leaving.installed_at <= receipt.installed_at]
            if leaving:
                mark_outdated(installs.layout, install, {each: f"{each} was rolled back after it" for each in leaving})


def _mark_if_on_removed_builds(installs: InstallGraph, move: Move) -> None:
    """Mark the returning install as outdated if a build dependency of it was rebuilt and then removed.

    No comparison could show that later.
    """
    module, receipt, leaving = move.returning.module, move.returning.receipt, move.leaving.fingerprint
    if not (receipt and receipt.fingerprint and leaving):
        return
    marked = marked_reasons(installs.layout, installs.all[module])
    superseded = [
        each
        for each, build in receipt.fingerprint.builds.items()
        if not installs.find(each) and (each in marked or leaving.builds.get(each, build) != build)
    ]
    if superseded:
        mark_outdated(installs.layout, move.returning, {each: f"{each} was rebuilt after it" for each in superseded})


def _swap(workspace: Workspace, moves: Mapping[str, Move]) -> list[tuple[str, str]]:
    layout = workspace.layout
    earlier = {
        module: read_replaced(layout.prefix(module)) or _rendered_anew(workspace, move.returning)
        for module, move in moves.items()
    }
    group, staged = os.urandom(16).hex(), False
    with uninterrupted():
        try:
            for module, move in moves.items():
                path = earlier[module].module_path
                transaction = Transaction.describe(
                    layout._replace(module_paths={module: path} if path else {}), module, "all", group
                )
                role = move.returning.prefix.name.rpartition(".")[2]
                transaction.bring_back(move.leaving, role, earlier[module].publication)
            staged = True
        finally:
            notes = settle_group(layout, group, moves, commit=staged)
    return notes


def _move(installs: InstallGraph, module: str) -> Move:
    layout, install = installs.layout, installs.find(module)
    if install and install.unreadable:
        raise install.unreadable
    if not (install and install.receipt):
        raise UsageError(f"{module} was not installed by bt, so bt has kept nothing to bring back")
    if not (returning := predecessor(layout, install)):
        why = "none is kept, or it has been cleaned away"
        if install.receipt.fingerprint and not install.receipt.replaced:
            why = "it did not replace one"
        raise UsageError(f"{module} has no earlier install to bring back: {why}")
    if moved_from := returning._replace(prefix=install.prefix).moved_from:
        raise UsageError(f"the earlier {module} was built for {moved_from}, and would not work here")
    if missing := _missing_from(returning):
        raise UsageError(f"the earlier {module} in {returning.prefix} is not whole: it lacks {missing[0]}")
    return Move(install.receipt, returning)


def _missing_from(kept: Install) -> list[str]:
    """The files that a kept tree lacks, as after a `bt clean` that was killed."""
    contents = contents_of(kept.prefix)
    return contents.missing if contents else []


def _needs_of(install: Install) -> Sequence[str]:
    return (*install.receipt.dependencies, *(install.receipt.links or ())) if install.receipt else ()


def _check_its_needs(returning: Install, moves: Mapping[str, Move], installs: InstallGraph) -> None:
    """Raise UsageError unless the earlier install will find the libraries that it was built on, or compatible ones."""
    if not (receipt := returning.receipt):
        return
    for module in dict.fromkeys(_needs_of(returning)):
        if not (current := installs.find(module)):
            raise UsageError(f"the earlier {returning.module} needs {module}, which is no longer installed")
        after = moves[module].returning if module in moves else current
        if stood_on_this_build(receipt, after):
            continue
        then = next((each for each in _history(installs.layout, current) if stood_on_this_build(receipt, each)), None)
        if then and not _missing_from(then):
            lack = what_would_not_load(returning.prefix, losses_between(then.prefix, after.prefix, current.prefix))
        else:
            lack = "it links to a build that is gone" if receipt.links is None or module in receipt.links else ""
        if lack:
            which = f"earlier {module}" if module in moves else f"present {module}"
            hint = "Roll it back by itself first" if module in moves else f"Roll back {module} with it"
            raise UsageError(
                f"the earlier {returning.module} could not load its libraries with the {which}: {lack}. "
                f"{hint}, or build it again."
            )


def _history(layout: Layout, install: Install) -> Iterator[Install]:
    """The install, then each that it replaced and that is still kept."""
    seen = set()
    earlier: Install | None = install
    while earlier and earlier.prefix not in seen:
        seen.add(earlier.prefix)
        yield earlier
        earlier = predecessor(layout, earlier)
