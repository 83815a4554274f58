"""Where a package is built, and the life of that directory."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.base.errors import ExternalError, describe_os_error
from buildtool.base.files import remove_tree
from buildtool.pipeline.build_directory import occupied
from buildtool.settings.values import Settings
from buildtool.store.layout import Layout
from buildtool.store.permissions import drop_default_acl

if TYPE_CHECKING:
    from buildtool.install.job import Job


def build_directory(settings: Settings, layout: Layout, module: str) -> Path:
    """A package's build directory.

    It is the same in every run, and differs by user and prefix, so that the package's lock covers it.
    """
    key = hashlib.sha256(f"{os.getuid()} {layout.prefix(module)}".encode()).hexdigest()[:8]
    return settings.buildpath / f"{module.replace('/', '-')}-{key}"


@contextlib.contextmanager
def working_in(job: "Job", work: Path, *, keep: bool = False) -> Iterator[None]:
    """Occupy a build directory, emptied unless `keep`. It is removed after a success, and stays after a failure."""
    if work.is_dir():
        with occupied(work) as idle:
            if not idle:
                raise ExternalError(f"a 'bt shell' is open in {work}; leave it first")
    if not keep:
        remove_tree(work)
        work.mkdir(mode=0o700, parents=True)
        drop_default_acl(work)
    with occupied(work):
        yield
    try:
        remove_tree(work)
    except OSError as error:
        job.warn([f"its build directory stays, for 'bt clean': {describe_os_error(error)}"])
