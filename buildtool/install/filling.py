"""Fill a package's prefix inside a transaction: unseen by its users where the kernel allows, and then commit."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from buildtool.base.signals import uninterrupted
from buildtool.base.traversal import closure
from buildtool.install.dependents import check_dependents
from buildtool.install.receipts import keep_evidence
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.pipeline.pipeline import Built
from buildtool.plan.decision import Extend
from buildtool.plan.graph import InstallGraph
from buildtool.process.events import StepStarted
from buildtool.process.private_mounts import mount_privately
from buildtool.process.worker import Send, die_with_parent, in_child
from buildtool.sources.fetch import Fetched
from buildtool.store.manifest import not_as_installed
from buildtool.store.ownership import contents_of, is_built_by_bt
from buildtool.store.permissions import make_writable
from buildtool.store.receipt import Receipt
from buildtool.store.recovery import open_transaction
from buildtool.store.transaction import Transaction

Fill = Callable[[BuildSpec, Transaction, bool], Built]
"""Puts the files into the prefix. It is told whether the stage is mounted there."""
Describe = Callable[[Transaction, Built], Receipt]


class WroteIntoOldInstall(Exception):
    """Without a private mount, the prefix changed before the old install had moved aside. The new one lacks that."""


def transact(job: BuildSpec, fill: Fill, describe: Describe, sources: Sequence[Fetched]) -> None:
    """A member of a group is left committed but not settled, for the run to finish or undo with the others."""
    transaction = Transaction.describe(job.layout, job.module, job.recipe["moduleclass"], job.group)
    held = False
    try:
        job.warn(transaction.begin())
        others = _copy_to_extend(transaction) if isinstance(job.package.decision, Extend) else {}
        built = _fill_privately(job, transaction, fill) or _fill_openly(job, transaction, fill)
        job.channels.send(StepStarted("module", job.channels.log.offset))
        receipt = describe(transaction, built)
        keep_evidence(job, transaction.tree, sources, others)
        if transaction.journal.replaces and job.package.whole_build:
            check_dependents(transaction, InstallGraph(job.layout), job.plan.together)
        transaction.commit(receipt, job.module_file(receipt).render())
        held = bool(job.group)
    finally:
        if not held:
            with uninterrupted():
                job.warn(transaction.settle())


def _copy_to_extend(transaction: Transaction) -> dict[str, Any]:
    """Gives the copied files that are not as bt installed them. Additions are carried over later, as in a rebuild."""
    old = transaction.directory
    others = not_as_installed(old)
    added = {path for path, facts in others.items() if not facts} if is_built_by_bt(old) else set()
    contents = contents_of(old)
    needed = {str(each) for path in (contents.own + contents.edited if contents else ()) for each in Path(path).parents}
    added |= {str(each) for path in added for each in Path(path).parents} - needed

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if os.path.relpath(f"{folder}/{name}", old) in added]

    shutil.copytree(old, transaction.stage, symlinks=True, dirs_exist_ok=True, ignore=left_out)
    make_writable(transaction.stage)
    return {path: facts for path, facts in others.items() if path not in added}


def staged_below(job: BuildSpec) -> list[Transaction]:
    """The members of its group that it is built on, whose new files are not in their prefixes yet."""
    below = closure(job.package.needs, job.plan.runs_with) if job.group else ()
    transactions = (open_transaction(job.layout, module) for module in below if module in job.plan.together)
    return [each for each in transactions if each and each.stage.exists()]


def _fill_privately(job: BuildSpec, transaction: Transaction, fill: Fill) -> Built | None:
    """None where there is nothing to hide, or no private mount to be had."""
    # A mount point cannot be removed.
    hides_itself = transaction.journal.replaces and not job.recipe["dontcreateinstalldir"]
    hidden = [*staged_below(job), transaction] if hides_itself else staged_below(job)

    def inside(send: Send) -> Built | None:
        if not mount_privately([(each.stage, each.directory) for each in hidden]):
            return None
        die_with_parent()  # A change of credentials clears it.
        return fill(job.replace(channels=job.channels._replace(send=send)), transaction, hides_itself)

    built: Built | None = in_child(inside, job.channels.send) if hidden and job.settings.mount_namespace else None
    return built


def _fill_openly(job: BuildSpec, transaction: Transaction, fill: Fill) -> Built:
    for below in staged_below(job):
        below.move_aside()
    if not transaction.journal.replaces or job.moves_aside_at_once:
        transaction.move_aside()
        return fill(job, transaction, False)
    before = contents_of(transaction.previous)
    built = fill(job, transaction, False)
    after = contents_of(transaction.previous)
    if before and after and (before.added, before.edited) != (after.added, after.edited):
        raise WroteIntoOldInstall
    return built
