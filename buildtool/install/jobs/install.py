"""Lock a package, and carry out the plan's decision on it."""

from collections.abc import Sequence

from buildtool.base.errors import ExternalError
from buildtool.binary_cache.entries import Cached
from buildtool.install.fetch_task import fetch_sources
from buildtool.install.job import Job
from buildtool.install.jobs.adopt import adopt
from buildtool.install.jobs.build import build
from buildtool.install.jobs.restore import try_to_restore
from buildtool.install.locking import lock, lock_with_needs
from buildtool.plan.decision import Adopt
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import changes_below, changes_of_its_own
from buildtool.process.events import Result
from buildtool.sources.fetch import Fetched
from buildtool.store.installs import Install, find_install, mark_dependency
from buildtool.store.locks import Locks
from buildtool.store.receipt import Receipt
from buildtool.store.recovery import recover


def install(job: Job, sources: Sequence[Fetched], cached: Cached | None) -> Result:
    """Install one package under its locks.

    With a `cached` build, the sources are fetched only if that turns out to be of no use.
    """
    if job.plan.together:  # The run holds every lock, from its start to its end.
        return _install_locked(job, sources, cached)
    with Locks(job.layout, writing=False) as locks:
        # A shared lock will do to find it done. The other run goes on to build with it, perhaps for hours.
        lock(job, locks, job.module, exclusive=False)
        settled = job.package.action == "build" and not job.layout.journal(job.module).exists()
        if settled and _came_meanwhile(job, find_install(job.layout, job.module)):
            return "present"
    with Locks(job.layout, writing=not job.package.throwaway) as locks:
        lock_with_needs(job, locks, exclusive=True)
        job.warn(recover(job.layout, job.module))
        return _install_locked(job, sources, cached)


def _install_locked(job: Job, sources: Sequence[Fetched], cached: Cached | None) -> Result:
    package, found = job.package, find_install(job.layout, job.module)
    if package.action == "republish":
        if not (receipt := _receipt_of(found)):
            raise ExternalError("it was removed while this run was under way; run the command again")
        job.warn(job.module_file(receipt).publish())
        return "republished"
    if _came_meanwhile(job, found):
        return "present"
    if not package.whole_build and _receipt_of(found) != _receipt_of(package.install):
        raise ExternalError("another run changed it while this one was under way; run the command again")
    if isinstance(package.decision, Adopt):
        adopt(job)
        return "republished"
    restored = cached is not None and try_to_restore(job, cached)
    if not restored:
        build(job, fetch_sources(job.run, package, job.send) if cached else sources)
    if not package.install:
        mark_dependency(job.layout, job.module, not package.named)
    return "restored" if restored else "built"


def _receipt_of(found: Install | None) -> Receipt | None:
    return found.receipt if found else None


def _came_meanwhile(job: Job, found: Install | None) -> bool:
    """Whether another run has installed what this one would, since the plan was made."""
    planned = job.package.install
    if not found or found.unreadable or job.package.reported or not job.package.whole_build:
        return False
    if planned and planned.receipt == found.receipt:
        return False
    own = changes_of_its_own(found.receipt, job.recipe, job.fingerprint) if found.receipt else ()
    return not (any(own) or any(changes_below(found, InstallGraph(job.layout))))
