"""The locks that a job takes."""

from buildtool.base.traversal import closure
from buildtool.install.job import Job
from buildtool.process.events import Waiting
from buildtool.store.locks import Locks
from buildtool.store.recovery import holder_of


class WaitedForLock(Exception):
    """The job gave up its slot to wait for a lock. That is free now, and the job must be queued again."""


def lock_with_needs(job: Job, locks: Locks, *, exclusive: bool) -> None:
    """The package first and then what it needs, always in that order, so that no two runs wait for each other."""
    needs = job.package.needs if exclusive else job.plan.runs_with(job.module)
    lock(job, locks, job.module, exclusive=exclusive)
    for module in reversed(closure(needs, job.plan.runs_with)):
        if module != job.module:
            lock(job, locks, module, exclusive=False)


def lock(job: Job, locks: Locks, module: str, *, exclusive: bool) -> None:
    if not locks.take(module, exclusive=exclusive):
        job.send(Waiting(f"{module} {holder_of(job.layout, module)}"))
        locks.wait_for(module, exclusive=exclusive)
        raise WaitedForLock
