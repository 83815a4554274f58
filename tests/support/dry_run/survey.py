"""Compare many recipes."""

import functools
from typing import NamedTuple

from support.differences import Difference
from support.dry_run import bt_side, comparison, easybuild_side, meaning, module_files, selection
from support.easybuild import CORPUS
from support.sandbox import Sandbox


class Outcome(NamedTuple):
    recipe: str
    differences: list[Difference]
    commands: int = 0
    """How many programs EasyBuild would run."""
    parts: int = 0
    """How many components and extensions have commands."""
    cut_short: tuple[str, ...] = ()
    """The steps of EasyBuild's dry run that ended in an error."""


def compare(bt, keep, packages, chosen):
    """An outcome for each of the `chosen` of the planned `packages`. EasyBuild's answers stay in the folder `keep`."""
    tree, answers = keep / "tree", keep / f"answers-{easybuild_side.VERSION}"
    selection.install_stand_ins(tree, packages, chosen)
    # EasyBuild reads each toolchain once in a run.
    paths = [CORPUS / each["path"] for each in sorted(chosen, key=lambda each: each["toolchain"])]
    easybuild_side.record(Sandbox(bt.top / "theirs"), tree, answers, paths)
    with bt_side.recorder(bt, tree, paths) as record:
        return [_outcome(path, easybuild_side.read(answers, path), record, tree) for path in paths]


def _outcome(path, their_record, record, tree):
    if "failure" in their_record:
        return Outcome(path.name, [Difference(path.name, "EasyBuild's dry run fails")])
    theirs = meaning.of_easybuild(their_record, tree)
    our_record = record(path, functools.partial(module_files.furnish, paths=module_files.paths_in(theirs.module)))
    if "failure" in our_record:
        return Outcome(path.name, [Difference(path.name, f"bt fails: {our_record['failure']}")])
    found = [Difference(path.name, text) for text in comparison.differences(theirs, meaning.of_bt(our_record, tree))]
    commands, parts = sum(map(len, theirs.commands.values())), len(theirs.commands.keys() - {""})
    return Outcome(path.name, found, commands, parts, tuple(sorted({step for _, step in theirs.errors})))
