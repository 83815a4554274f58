"""A cache of the values that a command computed, for the next run of the same command.

No entry expires by age. Each value is kept with all that it was made from (a recipe's whole text, the
state of a directory), and the file with the state of bt's own code. Removing the cache only costs time.
"""

import contextlib
import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import buildtool
from buildtool.base.files import draft_of

_T = TypeVar("_T")
_MOST_FILES = 64
_MOST_VALUES = 10_000
_SETTLED_BEFORE = time.time_ns() - 2 * 10**9
_OWN_CODE = ("easyblocks", *(f"buildtool/{each}" for each in "base node recipes toolchains build store plan".split()))  # noqa: SIM905
"""The folders whose code makes the values that are kept."""


def state_of(path: str, dir_fd: int | None = None) -> Hashable:
    """A value that changes with a file's content or a directory's names, and that no program can set back."""
    try:
        status = os.stat(path, dir_fd=dir_fd)
    except OSError:
        return None
    # A file system's clock ticks slowly, so what has just changed may change again unseen.
    return status.st_ctime_ns + status.st_ino if status.st_ctime_ns < _SETTLED_BEFORE else os.urandom(8)


def _own_code() -> list[str]:
    top = os.path.dirname(buildtool.__path__[0])
    files, folders = [], [f"{top}/{each}" for each in _OWN_CODE]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                files.append(entry.path)
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    return sorted(files)


class Cache:
    def __init__(self, directory: Path | None = None, name: str = "", watched: Iterable[str] = ()) -> None:
        """Open the cache called `name`.

        It is saved only if there is a `directory`, and a change to a `watched` file empties it.
        """
        self._path = directory / f"{zlib.crc32(os.fsencode(name)):08x}" if directory else None
        self._old: dict[Hashable, tuple[Hashable, Any]] = {}
        self._used: dict[Hashable, tuple[Hashable, Any]] = {}
        self._changed = False
        if self._path:
            files = [*_own_code(), *sys.path, "/etc/os-release", *watched]
            self._stamp = ascii(
                (sys.version, os.path.expanduser("~"), os.uname().machine, *files, *map(state_of, files))
            )
            self._load(self._path)

    def get(self, key: Hashable, made_from: Hashable, make: Callable[[], _T]) -> _T:
        entry = self._used.get(key) or self._old.get(key)
        if not entry or entry[0] != made_from:
            entry, self._changed = (made_from, make()), True
        self._used[key] = entry
        value: _T = entry[1]
        return value

    def note_change(self) -> None:
        """Have the file saved, because a value has grown since `get` gave it."""
        self._changed = True

    def disable(self) -> None:
        self._path, self._old = None, {}

    def save(self) -> None:
        if not (self._path and self._changed and len(self._used) <= _MOST_VALUES):
            return
        with contextlib.suppress(OSError):  # A full or read-only home must not fail the command.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft_of(self._path) as draft, open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(f"{self._stamp}\n".encode())
                pickle.dump(self._used, file, pickle.HIGHEST_PROTOCOL)
            for old in sorted(os.scandir(self._path.parent), key=lambda each: each.stat().st_mtime)[:-_MOST_FILES]:
                os.unlink(old)

    def _load(self, path: Path) -> None:
        with contextlib.suppress(Exception), open(path, "rb") as file:  # A damaged pickle can raise anything.
            status = os.fstat(file.fileno())
            private = status.st_uid == os.geteuid() and not status.st_mode & 0o022  # Loading a pickle can run code.
            if private and file.readline() == f"{self._stamp}\n".encode():
                self._old = dict(pickle.load(file))
