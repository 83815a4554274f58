"""Which files of a tree are as bt wrote them, and which are someone else's. Only the former are ever deleted."""

import contextlib
import functools
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.files import is_in_scratch_directory, remove_tree, writable
from buildtool.store.layout import OWN
from buildtool.store.manifest import Facts, facts_of, is_bytecode, manifest_path, read_manifest, walk
from buildtool.store.receipt import read_receipt

_NAMED = 5


class Contents(NamedTuple):
    own: list[str]
    added: list[str]
    edited: list[str]
    missing: list[str]


def contents_of(tree: Path) -> Contents | None:
    """The tree's files, sorted by who wrote them. None where there is no list of files to go by."""
    try:
        listed, begun = read_manifest(tree)
    except UsageError:
        return None
    contents, has_own_files = Contents([], [], [], []), bool(listed)

    @functools.cache
    def is_untouched(path: str) -> bool:
        """Whether neither a directory nor any parent has changed since the manifest was begun.

        This goes by ctime, which no program can set back. A directory that is moved in brings files with old times.
        """
        return not path or (os.lstat(f"{tree}/{path}").st_ctime_ns < begun and is_untouched(os.path.dirname(path)))

    for path, entry in walk(tree):
        facts = listed.pop(path, None)
        is_old = entry.stat(follow_symlinks=False).st_ctime_ns < begun and is_untouched(os.path.dirname(path))
        is_by_product = is_in_scratch_directory(path) or (has_own_files and is_bytecode(path))
        if is_by_product or (facts and (is_old or _has_its_bytes(entry, facts))):
            contents.own.append(path)
        else:
            (contents.edited if facts else contents.added).append(path)
    contents.missing.extend(path for path in listed if not is_bytecode(path))
    return contents


def _has_its_bytes(entry: os.DirEntry[str], facts: Facts) -> bool:
    try:
        return facts_of(entry) | {"mode": 0} == facts | {"mode": 0}
    except OSError:
        return False


def is_built_by_bt(tree: Path) -> bool:
    """Whether the files that bt did not list are additions. In an adopted tree they are the package itself."""
    try:
        if not (receipt := read_receipt(tree)):
            return manifest_path(tree).exists()
        if receipt.adopted:
            return False
        if receipt.fingerprint or receipt.key:
            return True
        # Format 1 does not say that it was adopted, but lists none of the files that were there.
        return bool(read_manifest(tree).files) and not (tree / "easybuild").is_dir()
    except UsageError:
        return True


def link_additions(old: Path, new: Path) -> None:
    """Hard-link the files that users added into the new tree, so that they are never missing during the swap."""
    if not (is_built_by_bt(old) and (contents := contents_of(old))):
        return
    for path in contents.added:
        with contextlib.suppress(OSError), _room_for(path, old, new):  # `move_additions` does the rest.
            os.link(old / path, new / path, follow_symlinks=False)


def move_additions(old: Path, new: Path | None) -> list[str] | None:
    """Move the files that users added into the new tree.

    Returns the edited or added files that stay in the old one, or None if that cannot be known.
    """
    if not (is_built_by_bt(old) and (contents := contents_of(old))):
        return None
    if not new:
        return contents.edited + contents.added
    staying = list(contents.edited)
    for path in contents.added:
        try:
            with _room_for(path, old, new), writable((old / path).parent):
                if not os.path.lexists(new / path):
                    os.rename(old / path, new / path)
                elif os.path.samestat((old / path).lstat(), (new / path).lstat()):
                    os.unlink(old / path)
                else:
                    staying.append(path)
        except OSError:
            staying.append(path)
    return staying


@contextlib.contextmanager
def _room_for(path: str, old: Path, new: Path) -> Iterator[None]:
    """Make the directories above a path in the new tree, as open or closed as they are in the old one."""
    if not (new / path).parent.resolve().is_relative_to(new.resolve()):
        raise NotADirectoryError(path)
    for folder in reversed(Path(path).parents):
        if not (new / folder).exists():
            with writable((new / folder).parent):
                (new / folder).mkdir()
            with contextlib.suppress(PermissionError):
                shutil.chown(new / folder, group=(old / folder).stat().st_gid)
            shutil.copymode(old / folder, new / folder)
    with writable((new / path).parent):
        yield


def removal_obstacle(tree: Path, contents: Contents) -> Path | None:
    """A directory from which this user could not remove bt's files."""
    return next((each for each in (*_folders_of(tree, contents), tree / OWN) if not may_empty(each)), None)


def _folders_of(tree: Path, contents: Contents) -> list[Path]:
    """The folders that hold bt's files, and their parents up to the tree."""
    direct = map(Path, set(map(os.path.dirname, contents.own)))
    return sorted({tree, *(tree / each for folder in direct for each in (folder, *folder.parents))})


def may_empty(folder: Path) -> bool:
    status = folder.stat()
    return os.geteuid() in (0, status.st_uid) or (os.access(folder, os.W_OK) and not status.st_mode & stat.S_ISVTX)


def remove_own_files(tree: Path, contents: Contents) -> int:
    """Delete bt's files, and return their size. The manifest goes last, so an interrupted removal can be repeated."""
    size = 0
    for folder in _folders_of(tree, contents):
        if not os.access(folder, os.W_OK):
            folder.chmod(folder.stat().st_mode | stat.S_IWUSR)
    for path in contents.own:
        size += os.lstat(file := f"{tree}/{path}").st_size
        os.unlink(file)
    size += sum(entry.stat(follow_symlinks=False).st_size for entry in os.scandir(tree / OWN))
    remove_empty_folders(tree)
    (tree / OWN / "receipt.json").unlink(missing_ok=True)
    remove_tree(tree / OWN)
    remove_empty_folders(tree)
    return size


def remove_empty_folders(tree: Path) -> None:
    folders = [tree]
    for folder in folders:
        with contextlib.suppress(OSError):
            folders += [Path(entry) for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    for folder in reversed(folders):
        with contextlib.suppress(OSError), writable(folder.parent):
            folder.rmdir()


def some_of(paths: list[str]) -> str:
    more = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more
