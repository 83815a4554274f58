"""The files of one extension: list them, find them among those of a prefix, and copy them."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.files import sha256, writable

Listing = dict[str, str]
"""Each path, a directory before its content, as `directory MODE`, `file MODE SHA256` or `link TARGET`."""
_CHUNK = 2**20


class Listed(NamedTuple):
    listing: Listing
    mentions: set[bytes]
    """Those of the texts that were searched for which some file or link holds."""


def paths_below(top: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield every entry, a directory before its content."""
    pending = [""]
    while pending:
        folder = pending.pop()
        for entry in sorted(os.scandir(f"{top}/{folder}"), key=lambda entry: entry.name):
            yield folder + entry.name, entry
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}{entry.name}/")


def list_files(top: Path, paths: Iterable[str], texts: Sequence[bytes] = ()) -> Listed:
    """Describe the paths below `top`, and search them for the `texts`."""
    listed = Listed({}, set())
    for path in paths:
        full = f"{top}/{path}"
        mode = os.lstat(full).st_mode
        if stat.S_ISDIR(mode):
            listed.listing[path] = f"directory {stat.S_IMODE(mode):o}"
        elif stat.S_ISLNK(mode):
            target = os.readlink(full)
            listed.listing[path] = f"link {target}"
            listed.mentions.update(text for text in texts if text in os.fsencode(target))
        elif stat.S_ISREG(mode):
            listed.listing[path] = f"file {stat.S_IMODE(mode):o} {_read(full, texts, listed.mentions)}"
        else:
            raise shutil.SpecialFileError(f"{full} is no file, link or directory")
    return listed


def _read(path: str, texts: Sequence[bytes], mentions: set[bytes]) -> str:
    """A file's checksum. The `texts` that it holds are added to `mentions`."""
    checksum, overlap, tail = hashlib.sha256(), max(map(len, texts), default=1), b""
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            checksum.update(chunk)
            window = tail + chunk
            mentions.update(text for text in texts if text in window)
            tail = window[-overlap:]
    return checksum.hexdigest()


def is_intact(top: Path, listing: Mapping[str, str]) -> bool:
    """Whether `top` still has the content of every listed file. Modes do not count, since a site may set its own."""
    try:
        for path, facts in listing.items():
            if path.startswith("/") or ".." in path.split("/"):
                return False
            if facts.startswith("file ") and sha256(f"{top}/{path}") != facts.rpartition(" ")[2]:
                return False
    except OSError:
        return False
    return True


def first_clash(top: Path, listing: Mapping[str, str]) -> str | None:
    """The first listed path at which `top` has something else. A link to a directory counts as one."""
    for path, facts in listing.items():
        if not os.path.lexists(full := f"{top}/{path}"):
            continue
        kind, _, detail = facts.partition(" ")
        if kind == "file":
            is_the_same = os.path.isfile(full) and sha256(full) == detail.rpartition(" ")[2]
        elif kind == "link" and os.path.islink(full):
            is_the_same = os.readlink(full) == detail
        else:
            is_the_same = os.path.isdir(full)
        if not is_the_same:
            return path
    return None


def copy_files(source: Path, target: Path, listing: Mapping[str, str]) -> None:
    """Copy the listed files over those of `target`. They keep their times, which compiled scripts depend on."""
    for path, facts in listing.items():
        try:
            _copy(f"{source}/{path}", f"{target}/{path}", facts)
        except PermissionError:  # An earlier part has left a directory read-only.
            with writable((target / path).parent):
                _copy(f"{source}/{path}", f"{target}/{path}", facts)


def _copy(source: str, target: str, facts: str) -> None:
    kind, _, detail = facts.partition(" ")
    if kind == "directory":
        if not os.path.isdir(target):
            os.mkdir(target)
            # A group's directory hands its set-group-ID bit down, and keeps it.
            os.chmod(target, int(detail, 8) | stat.S_IRWXU | os.stat(target).st_mode & stat.S_ISGID)
        return
    if kind == "link" and os.path.isdir(target) and not os.path.islink(target):
        return
    with contextlib.suppress(FileNotFoundError):
        os.unlink(target)
    if kind == "link":
        os.symlink(detail, target)
        return
    status = os.stat(source)
    shutil.copyfile(source, target)
    os.chmod(target, int(detail.partition(" ")[0], 8))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


class Changes(NamedTuple):
    """What has happened to a tree."""

    paths: list[str]
    """The new and the changed entries, and the directories above them."""
    has_changed_files: bool
    has_removed_files: bool


class Snapshot:
    """The state of a tree at one time. It holds only hashes, since a prefix may have a million files."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._states = {hash(path): _state(entry) for path, entry in paths_below(top)}

    def update(self) -> Changes:
        """What has changed since the snapshot was made or last updated."""
        before, self._states = self._states, {}
        paths: set[str] = set()
        has_changed_files = False
        for path, entry in paths_below(self._top):
            state = self._states[hash(path)] = _state(entry)
            old = before.pop(hash(path), None)
            if old != state:
                has_changed_files |= old is not None
                while path and path not in paths:
                    paths.add(path)
                    path = os.path.dirname(path)
        return Changes(sorted(paths), has_changed_files, has_removed_files=bool(before))


def _state(entry: os.DirEntry[str]) -> int:
    if entry.is_dir(follow_symlinks=False):
        return 0
    status = entry.stat(follow_symlinks=False)
    return hash((status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
