"""Install a package from an entry of a binary cache."""

from buildtool.base.errors import BuildError, UsageError
from buildtool.base.traversal import closure
from buildtool.binary_cache.entries import Cached, discard
from buildtool.build.steps import Step
from buildtool.install.build_directory import build_directory, working_in
from buildtool.install.build_spec import foundation_of, spec_for_checking
from buildtool.install.dependents import BreaksDependents
from buildtool.install.filling import NeedsAnotherWay, commit, fill, first_way, transacting
from buildtool.install.job import Job
from buildtool.install.receipts import restored_receipt
from buildtool.install.staged import installs_below
from buildtool.pipeline.build_spec import Archive, Built
from buildtool.pipeline.jobs import restore as pipeline
from buildtool.plan.outdated import stood_on_this_build
from buildtool.store.receipt import Receipt


def try_to_restore(job: Job, cached: Cached) -> bool:
    """False, with a warning, if the entry is of no use."""
    try:
        _check_builds(job, cached.receipt)
        _restore(job, cached)
    except BreaksDependents:
        raise
    except (BuildError, UsageError, NeedsAnotherWay) as error:
        cause = job.log.secrets.mask(str(error).partition("\n")[0])
        job.warn([f"the entry {job.module}/{cached.receipt.key}.json of the binary cache is not used: {cause}"])
        return False
    finally:
        discard(cached)
    return True


def _restore(job: Job, cached: Cached) -> None:
    work, receipt = build_directory(job.settings, job.layout, job.module), cached.receipt
    archive = Archive(cached.archive, Built(receipt.environment, receipt.cpu_target))
    spec = spec_for_checking(job, work, foundation_of(job).to_run).replace(archive=archive)
    with working_in(job, work), transacting(job) as transaction:
        fill(job, transaction, pipeline.restore, spec, first_way(job).replace(frees_prefix_at_once=True))
        job.announce(Step.MODULE)
        commit(job, transaction, restored_receipt(job, receipt, transaction.journal.id), (), {})


def _check_builds(job: Job, receipt: Receipt) -> None:
    """A dependency with the same key may have been built again to repair it, while its old code is in the entry."""
    installs = installs_below(job)
    for module in closure(job.modules(job.package.needs), installs.runs_with):
        if not (install := installs.find(module)):
            continue
        if receipt.fingerprint:
            is_the_same = stood_on_this_build(receipt, install)
        else:  # An entry of format 1 can only have stood on builds of that format.
            is_the_same = not (install.receipt and install.receipt.fingerprint)
        if not is_the_same:
            raise BuildError(f"it was built on another build of {module}")
