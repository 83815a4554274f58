"""Fill a package's prefix inside a transaction: unseen by its users where the kernel allows, and then commit."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from buildtool.base.signals import uninterrupted
from buildtool.install.child import PipelineJob, run_pipeline
from buildtool.install.dependents import check_dependents
from buildtool.install.job import Job
from buildtool.install.receipts import keep_evidence
from buildtool.install.staged import staged_below
from buildtool.pipeline.build_spec import BuildSpec, Built
from buildtool.plan.graph import InstallGraph
from buildtool.process.sandbox import Mount, NoPrivateMounts
from buildtool.sources.fetch import Fetched
from buildtool.store.ownership import contents_of
from buildtool.store.receipt import Receipt
from buildtool.store.transaction import Transaction


class WroteIntoOldInstall(Exception):
    """A build without a private mount wrote into the old install before that had moved aside.

    The new install lacks what was written.
    """


@contextlib.contextmanager
def transacting(job: Job) -> Iterator[Transaction]:
    """A member of a group is left committed but not settled, for the run to finish or undo with the others."""
    transaction = Transaction.describe(job.layout, job.module, job.recipe["moduleclass"], job.group)
    is_left_to_group = False
    try:
        job.warn(transaction.begin())
        yield transaction
        is_left_to_group = bool(job.group)
    finally:
        if not is_left_to_group:
            with uninterrupted():
                job.warn(transaction.settle())


def fill(
    job: Job, transaction: Transaction, work: PipelineJob[Built], spec: BuildSpec, *, move_aside_at_once: bool
) -> Built:
    """Run the pipeline that fills the transaction's new tree.

    Without a private mount, the old install leaves its prefix first if `move_aside_at_once` is set, or else when the
    pipeline asks.
    """
    below, replaces = staged_below(job), transaction.journal.replaces
    hidden = list(below)
    if replaces and not job.recipe["dontcreateinstalldir"]:  # A mount point cannot be removed.
        hidden.append(transaction)
    if replaces:
        spec = spec.replace(previous=transaction.aside)
    if hidden and job.settings.mount_namespace:
        mounts, mounted = tuple(Mount(each.stage, each.directory) for each in hidden), spec
        if transaction in hidden:
            (previous := spec.work / "previous").mkdir(exist_ok=True)
            mounts, mounted = (Mount(transaction.directory, previous), *mounts), spec.replace(previous=previous)
        in_the_way = transaction if replaces and transaction not in hidden else None
        with contextlib.suppress(NoPrivateMounts):
            return run_pipeline(job, work, mounted, mounts, in_the_way)
    for each in below:
        each.move_aside()
    if move_aside_at_once or not replaces:
        transaction.move_aside()
        return run_pipeline(job, work, spec)
    before = contents_of(transaction.previous)
    built = run_pipeline(job, work, spec, in_the_way=transaction)
    after = contents_of(transaction.previous)
    if before and after and (before.added, before.edited) != (after.added, after.edited):
        raise WroteIntoOldInstall
    return built


def commit(
    job: Job, transaction: Transaction, receipt: Receipt, sources: Sequence[Fetched], others: Mapping[str, Any]
) -> None:
    """Commit the new install. `others` are the files that were there before, and are not as bt installed them."""
    keep_evidence(job, transaction.tree, sources, others)
    if transaction.journal.replaces and job.package.whole_build:
        check_dependents(transaction, InstallGraph(job.layout), job.plan.together)
    transaction.commit(receipt, job.module_file(receipt).render())
