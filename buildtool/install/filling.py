"""Fill a package's prefix inside a transaction: unseen by its users where the kernel allows, and then commit."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from buildtool.base.errors import BuildError
from buildtool.base.files import is_inside
from buildtool.base.frozen import Frozen
from buildtool.base.signals import uninterrupted
from buildtool.install.child import PipelineJob, run_pipeline
from buildtool.install.dependents import check_dependents
from buildtool.install.job import Job
from buildtool.install.policy import means_for, policy_for
from buildtool.install.receipts import keep_evidence
from buildtool.install.refusals import Refusal
from buildtool.install.staged import staged_below
from buildtool.pipeline.build_spec import BuildSpec, Built
from buildtool.plan.graph import InstallGraph
from buildtool.process import kernel
from buildtool.process.confinement.policy import Means, Mount, Policy
from buildtool.sources.fetch import Fetched
from buildtool.store.enclosure import Enclosure, check_own_directory
from buildtool.store.permissions import disarm
from buildtool.store.receipt import Receipt
from buildtool.store.transaction import Transaction

_Prepared = Iterator[tuple[BuildSpec, Policy]]


class Way(Frozen):
    """How a build gets at its prefix."""

    means: Means
    frees_prefix_at_once: bool = False
    """Whether, without namespaces, the old install moves aside before the first step and not for the install step."""
    opens_folder: bool = False
    """Whether the build may write to the folder of its prefix, without which Landlock lets it remake no prefix."""
    builds_beside_prefix: bool = False
    """Whether, with namespaces, it works in the mount that its prefix is in, so that it can link files into that."""


class Filled(NamedTuple):
    built: Built
    sandbox: str
    """What confined the build."""


class NeedsAnotherWay(Exception):
    """A build failed only because of the way that it was confined."""

    def __init__(self, way: Way, why: str) -> None:
        super().__init__(why)
        self.way = way


def first_way(job: Job) -> Way:
    means = means_for(job.settings, job.pull_request)
    return Way(means) if means == "namespaces" else _without_namespaces(job, means)


def _without_namespaces(job: Job, means: Means) -> Way:
    remakes_prefix = bool(job.recipe["dontcreateinstalldir"])
    is_allowed = any(is_inside(job.prefix, path) for path in job.settings.sandbox_allow)
    is_guarded = means == "landlock" and job.settings.sandbox and not is_allowed  # It cannot touch the old install.
    return Way(means, frees_prefix_at_once=remakes_prefix or not is_guarded, opens_folder=remakes_prefix)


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


def fill(job: Job, transaction: Transaction, work: PipelineJob[Built], spec: BuildSpec, way: Way) -> Filled:
    """Run the pipeline that fills the transaction's new tree. Raises NeedsAnotherWay if that would mend a failure."""

    def on_refusal(refusal: Refusal) -> None:
        if better := _way_around(refusal, way, job, transaction):
            raise NeedsAnotherWay(better, refusal.line)

    with policy_for(job, spec, way.means) as policy:
        prepare = _mounted if way.means == "namespaces" else _in_the_open
        with prepare(job, transaction, spec, policy, way) as (spec, policy):
            if not transaction.journal.replaces:
                spec = spec.replace(previous=None)
            is_in_the_way = way.means != "namespaces" and transaction.stage.exists()
            built = run_pipeline(job, work, Built, spec, policy, transaction if is_in_the_way else None, on_refusal)
    check_own_directory(transaction.tree, transaction.directory)
    disarm(transaction.tree, drop_setuid=policy.isolated)
    return Filled(built, policy.held)


@contextlib.contextmanager
def _mounted(job: Job, transaction: Transaction, spec: BuildSpec, policy: Policy, way: Way) -> _Prepared:
    """Yield the spec and the policy with which the build sees its new tree in the prefix."""
    spec = spec.replace(previous=(previous := policy.temporary / ".previous"))
    mounts = [Mount(each.stage, each.directory) for each in staged_below(job)]
    policy = policy.without_paths_in([transaction.directory, *(mount.target for mount in mounts)])
    if transaction.journal.replaces:
        mounts.append(Mount(transaction.directory, previous))
    if job.prefix.is_symlink():  # Its target may be in a folder that holds anything.
        mounts.append(Mount(transaction.tree, job.prefix, writable=True))
        yield spec, policy.replace(mounts=tuple(mounts))
        return
    try:
        enclosure = Enclosure(transaction)
        mounts.append(Mount(enclosure.path, enclosure.folder, writable=True))
        allowed = [path for path in enclosure.neighbours if policy.lets_write(path)]
        readable, writable = (*policy.readable, *enclosure.neighbours), (*policy.writable, *allowed)
        if way.builds_beside_prefix:
            spec = spec.replace(work=enclosure.make_build_directory())
        yield spec, policy.replace(mounts=tuple(mounts), readable=readable, writable=writable)
        for stray in enclosure.strays():
            if not policy.lets_write(place := enclosure.folder / stray.name) or os.path.lexists(place):
                raise BuildError(Refusal("write", "", place).advice)
            stray.rename(place)
        job.warn(enclosure.hand_over())
    except BaseException:
        with contextlib.suppress(OSError):
            job.warn(transaction.clear_first_prefix())
        raise


@contextlib.contextmanager
def _in_the_open(job: Job, transaction: Transaction, spec: BuildSpec, policy: Policy, way: Way) -> _Prepared:
    """The same without mounts. Landlock's right to write follows the stage when that moves into the prefix."""
    for each in staged_below(job):
        each.move_aside()
    if way.frees_prefix_at_once:
        transaction.move_aside()
    opened = transaction.directory.parent if way.opens_folder else transaction.tree
    yield spec.replace(previous=transaction.aside), policy.replace(writable=(*policy.writable, opened))


def _way_around(refusal: Refusal, way: Way, job: Job, transaction: Transaction) -> Way | None:
    if refusal.kind == "link" and not (way.builds_beside_prefix or job.prefix.is_symlink()):
        return way.replace(builds_beside_prefix=True)
    if refusal.kind in ("link", "group") and not (job.pull_request and job.settings.sandbox):
        means = kernel.best_means(with_namespaces=False)
        return _without_namespaces(job, means) if means == "landlock" or not job.settings.sandbox else None
    if way.means != "landlock" or not refusal.path or not refusal.path.is_relative_to(job.prefix):
        return None
    if transaction.stage.exists():  # It wrote to its prefix before the install step.
        return way.replace(frees_prefix_at_once=True)
    if refusal.kind == "own prefix" and not way.opens_folder:
        return way.replace(frees_prefix_at_once=True, opens_folder=True)
    return None


def commit(
    job: Job, transaction: Transaction, receipt: Receipt, sources: Sequence[Fetched], others: Mapping[str, Any]
) -> None:
    """Commit the new install. `others` are the files that were there before, and are not as bt installed them."""
    keep_evidence(job, transaction.tree, sources, others)
    if transaction.journal.replaces and job.package.whole_build:
        check_dependents(transaction, InstallGraph(job.layout), job.plan.together)
    transaction.commit(receipt, job.module_file(receipt).render())
