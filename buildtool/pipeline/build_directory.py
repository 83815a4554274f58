"""A build's directory, and what it remembers for `--resume` and `bt shell`."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.frozen import Frozen
from buildtool.base.json_record import Stored

MARK = ".bt-work"
"""Tells `bt clean` that the directory is bt's. Whoever works in it holds a lock on this file."""


class Point(Frozen):
    """The state of a build at one step."""

    step: str
    cwd: str
    source_dir: str
    env: dict[str, str]
    """Its variables, without those that `keep-env` let in, which may be secret."""
    inputs: str = ""
    """A digest of all that the steps before this one were made from."""


class Progress(Stored):
    """What a build directory remembers of its last build."""

    FORMAT = 1

    module: str
    resume: Point | None = None
    failed: Point | None = None


def read_progress(work: Path) -> Progress | None:
    try:
        return Progress.read(work / "progress.json") if work.stat().st_uid == os.geteuid() else None
    except (OSError, UsageError):
        return None


def write_progress(work: Path, progress: Progress) -> None:
    (work / "progress.json").write_text(progress.to_json())


def forget_progress(work: Path) -> None:
    (work / "progress.json").unlink(missing_ok=True)


@contextlib.contextmanager
def occupied(work: Path) -> Iterator[bool]:
    """Whether no one else works there; if so, no one else will until the block ends."""
    with open(work / MARK, "a") as mark:
        try:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except BlockingIOError:
            free = False
        except OSError:  # A scratch file system need not have locks.
            free = True
        yield free
