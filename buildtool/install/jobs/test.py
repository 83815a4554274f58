"""`bt test`: check a package that is installed."""

import tempfile
from pathlib import Path

from buildtool.install.build_spec import spec_for_testing
from buildtool.install.child import run_without_prefix
from buildtool.install.job import Job
from buildtool.install.locking import lock_with_needs
from buildtool.pipeline.build_directory import occupied
from buildtool.pipeline.jobs import test as pipeline
from buildtool.process.events import Result
from buildtool.store.locks import Locks


def test(job: Job) -> Result:
    with Locks(job.layout, writing=False) as locks:
        lock_with_needs(job, locks, exclusive=False)
        job.settings.buildpath.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=job.settings.buildpath, prefix="test-") as work, occupied(Path(work)):
            run_without_prefix(job, pipeline.test, type(None), spec_for_testing(job, Path(work)))
    return "tested"
