"""A build's directory, and what it remembers for `--resume` and `bt shell`."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.frozen import Frozen
from buildtool.base.json_record import Stored
from buildtool.settings.values import Settings
from buildtool.store.layout import Layout

MARK = ".bt-work"
"""Tells `bt clean` that the directory is bt's. Whoever works in it holds a lock on this file."""
RESUMABLE = ("configure", "build", "test", "install")
"""A failure takes the prefix with it, so the steps after these start again from the last."""
_FIRST_USED_IN = {
    "configure": ("preconfigopts", "configopts", "configure_", "prefix_opt"),
    "build": ("prebuildopts", "buildopts", "build_cmd", "buildcmd"),
    "test": ("pretestopts", "testopts", "runtest", "test_cmd", "googletest"),
    "install": (
        *("preinstallopts", "installopts", "install_cmd", "files_to_copy", "exts_", "postinstall", "fix_"),
        *("sanity_", "enhance_sanity_check", "modextra", "modaliases", "tests"),
    ),
}
"""How the names of parameters begin. Any other counts for every step."""


class Point(Frozen):
    step: str
    cwd: str
    source_dir: str
    env: dict[str, str]
    """Without what `keep-env` let in, which may be secret."""
    inputs: str = ""
    """A digest of all that the steps before this one were made from."""


class Progress(Stored):
    FORMAT = 1

    module: str
    resume: Point | None = None
    failed: Point | None = None


def build_directory(settings: Settings, layout: Layout, module: str) -> Path:
    """The same in every run, and another for each user and prefix, so that the package's lock covers it."""
    key = hashlib.sha256(f"{os.getuid()} {layout.prefix(module)}".encode()).hexdigest()[:8]
    return settings.buildpath / f"{module.replace('/', '-')}-{key}"


def inputs_before(step: str, inputs: Mapping[str, str]) -> dict[str, str]:
    later = tuple(start for each in RESUMABLE[RESUMABLE.index(step) :] for start in _FIRST_USED_IN[each])
    return {name: value for name, value in inputs.items() if not name.startswith(later)}


def read_progress(work: Path) -> Progress | None:
    try:
        return Progress.read(work / "progress.json") if work.stat().st_uid == os.geteuid() else None
    except (OSError, UsageError):
        return None


def write_progress(work: Path, progress: Progress) -> None:
    (work / "progress.json").write_text(progress.to_json())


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
