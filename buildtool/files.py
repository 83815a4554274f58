"""File operations that leave nothing half done."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path


def sha256(path: Path | str) -> str:
    import hashlib

    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**16):  # `file_digest` clears a buffer of 256 KiB for each file, however small.
            digest.update(chunk)
    return digest.hexdigest()


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A name to write to, which replaces `path` in one step if the block ends well."""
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


def remove_tree(path: Path) -> None:
    """Remove whatever is at `path`, read-only directories included, without following a link."""
    import shutil

    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for parent, directories, _ in os.walk(path):
            for directory in directories:
                if not os.path.islink(below := os.path.join(parent, directory)):
                    os.chmod(below, stat.S_IRWXU)
        shutil.rmtree(path)
