"""File operations that leave nothing half done."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

_MOST_OPEN_FOLDERS = 64


def sha256(path: Path | str) -> str:
    import hashlib

    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**16):  # `file_digest` clears a buffer of 256 KiB for each file, however small.
            digest.update(chunk)
    return digest.hexdigest()


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` atomically if the block raises nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}~")  # Module tools pass over names that end in a tilde.
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    with draft_of(path) as draft, open(draft, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def is_inside(path: Path, top: Path) -> bool:
    """Whether `path` is `top` or lies below it, once all links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(top))


@contextlib.contextmanager
def scratch_directory(parent: Path) -> Iterator[Path]:
    """A hidden, private directory that lasts for the block. `tempfile` cannot remove one that is very deep."""
    path = parent / f".{os.urandom(6).hex()}~"
    path.mkdir(mode=stat.S_IRWXU)
    try:
        yield path
    finally:
        remove_tree(path)


@contextlib.contextmanager
def writable(path: Path) -> Iterator[None]:
    """Let the owner write to a file or a folder for a while. It gets its mode back, also if it has moved by then."""
    if os.access(path, os.W_OK):
        yield
        return
    mode = path.stat().st_mode
    path.chmod(mode | stat.S_IRWXU)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield
    finally:
        os.chmod(descriptor, mode)
        os.close(descriptor)


def is_in_scratch_directory(relative: str) -> bool:
    """Whether a relative path starts in a `scratch_directory`, which a killed process leaves behind."""
    return re.match(r"\.[0-9a-f]{12}~/", relative) is not None


def remove_tree(path: Path) -> None:
    """Remove whatever is at `path`, however deep, read-only directories included, without following a link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        with _opened_for_emptying(str(path), None) as top:
            while os.listdir(top):
                _empty(top, top, 0)
    except OSError as error:
        if isinstance(error.filename, str) and error.filename != str(path):
            error.filename = f"{error.filename} (under {path})"
        raise
    path.rmdir()


def _empty(folder: int, top: int, depth: int) -> None:
    """Delete a folder's contents.

    Folders too deep for Python's stack, or for the limit on open files, move to `top` for a later pass.
    """
    for entry in list(os.scandir(folder)):
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.name, dir_fd=folder)
            continue
        with _opened_for_emptying(entry.name, folder) as below:
            if depth == _MOST_OPEN_FOLDERS:
                os.rename(entry.name, os.urandom(8).hex(), src_dir_fd=folder, dst_dir_fd=top)
            else:
                _empty(below, top, depth + 1)
                os.rmdir(entry.name, dir_fd=folder)


@contextlib.contextmanager
def _opened_for_emptying(name: str, parent: int | None) -> Iterator[int]:
    if os.lstat(name, dir_fd=parent).st_mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(name, stat.S_IRWXU, dir_fd=parent)
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield folder
    finally:
        os.close(folder)
