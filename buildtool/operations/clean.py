"""Remove what bt no longer needs: replaced installs, failed builds and, when asked, old logs and records."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import describe_os_error
from buildtool.base.files import remove_tree
from buildtool.node.system import on_path
from buildtool.operations.workspace import Workspace
from buildtool.pipeline.build_directory import MARK, occupied
from buildtool.settings.values import Settings
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks
from buildtool.store.ownership import contents_of, is_built_by_bt, removal_obstacle, remove_own_files, some_of
from buildtool.store.replaced import kept_trees, modules_with_kept_trees

_OF_A_RUN = re.compile(r"\d{8}-\d{6}-\d{6}-[0-9a-f]{4}\b")


class Cleaned(NamedTuple):
    path: Path
    size: int
    """The number of bytes freed."""
    stays: str = ""
    """Why it is still there, whole or in part."""


def clean(workspace: Workspace, days: float | None) -> Iterator[Cleaned]:
    """Remove replaced installs and failed builds. With `days`, remove only older ones, and old logs and records too."""
    settings, layout = workspace.settings, workspace.layout
    before = float("inf") if days is None else time.time() - days * 86400
    yield from _replaced_trees(layout, before)
    yield from _build_directories(settings, before)
    if days is not None:
        yield from _logs(settings, layout, before)
        yield from _records(settings, before)


def _replaced_trees(layout: Layout, before: float) -> Iterator[Cleaned]:
    for module in modules_with_kept_trees(layout):
        with Locks(layout) as locks:
            if locks.take(module, exclusive=True) and not layout.journal(module).exists():
                yield from (_clean_tree(tree) for tree in kept_trees(layout, module) if _is_older(tree, before))


def _clean_tree(tree: Path) -> Cleaned:
    try:
        if not (is_built_by_bt(tree) and (contents := contents_of(tree))):
            return Cleaned(tree, 0, "it may hold files that bt did not write; remove it yourself")
        if folder := removal_obstacle(tree, contents):
            return Cleaned(tree, 0, f"you cannot write to {folder}")
        size, others = remove_own_files(tree, contents), contents.edited + contents.added
        return Cleaned(tree, size, f"it has files that bt did not write: {some_of(others)}" if others else "")
    except OSError as error:  # On NFS, a file that a job has open cannot be removed.
        return Cleaned(tree, 0, describe_os_error(error))


def _build_directories(settings: Settings, before: float) -> Iterator[Cleaned]:
    """Remove this user's idle build directories that have bt's mark. The build path may be shared, as /tmp is."""
    for path in sorted(settings.buildpath.glob("*")):
        is_own = not path.is_symlink() and path.lstat().st_uid == os.geteuid() and os.path.isfile(path / MARK)
        if is_own and _is_older(path, before):
            with occupied(path) as idle:
                if idle:
                    yield _remove(path)


def _logs(settings: Settings, layout: Layout, before: float) -> Iterator[Cleaned]:
    """Remove old logs. An install keeps the log of its own build in its prefix."""
    for folder in sorted(settings.logs.glob("*/*/")):
        old = [log for log in sorted(folder.glob("*.log")) if _OF_A_RUN.match(log.name) and _is_older(log, before)]
        with Locks(layout, writing=False) as locks:
            if old and locks.take(f"{folder.parent.name}/{folder.name}", exclusive=False):
                yield from map(_remove, old)
                with contextlib.suppress(OSError):
                    folder.rmdir()
                    folder.parent.rmdir()


def _records(settings: Settings, before: float) -> Iterator[Cleaned]:
    files = (*settings.runs.glob("*.json"), *settings.runs.glob("uploads/*.json"))
    for path in sorted((*files, *settings.runs.glob("jobs/*/"))):
        if _OF_A_RUN.match(path.name) and _is_older(path, before):
            yield Cleaned(path, 0, "Slurm still has jobs of it") if _has_jobs(settings, path) else _remove(path)


def _has_jobs(settings: Settings, path: Path) -> bool:
    if not (path.is_dir() and on_path("sbatch", settings.host_path)):
        return False
    from buildtool.scheduler.slurm.batch import Batch
    from buildtool.scheduler.slurm.client import Slurm

    if not (path / "batch.json").exists():
        return True  # It is being submitted.
    return bool(Slurm(settings, Batch.read(path / "batch.json").destination).unfinished(path.name))


def _is_older(path: Path, before: float) -> bool:
    return path.lstat().st_mtime < before


def _remove(path: Path) -> Cleaned:
    try:
        size = _size_of(path)
        remove_tree(path)
        return Cleaned(path, size)
    except OSError as error:
        return Cleaned(path, 0, describe_os_error(error))


def _size_of(path: Path) -> int:
    if not path.is_dir():
        return path.lstat().st_size
    size, folders = 0, [str(path)]
    for folder in folders:
        with contextlib.suppress(OSError):
            for entry in os.scandir(folder):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    size += entry.stat(follow_symlinks=False).st_size
    return size
