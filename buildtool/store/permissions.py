"""Give an install the site's permissions, whatever its build system chose."""

import contextlib
import grp
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from buildtool.base.files import draft_of, writable
from buildtool.settings.values import Settings
from buildtool.store.layout import OWN

_ACCESS_ACL, _DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
_SETUID = stat.S_ISUID | stat.S_ISGID


def apply_permissions(tree: Path, settings: Settings, others: Collection[str] = ()) -> None:
    """Set a tree's group and modes by the settings and the umask.

    The paths in `others` are left alone, and bt's own directory stays writable.
    """
    os.umask(umask := os.umask(0o077))
    group = grp.getgrnam(settings.group).gr_gid if settings.group else -1
    allowed = 0o777 & ~umask & (0o770 if settings.group else 0o777)
    own, pending = str(tree / OWN), [str(tree)]
    while pending:
        status = os.lstat(path := pending.pop())
        if group not in (-1, status.st_gid):
            os.lchown(path, -1, group)
        if stat.S_ISDIR(status.st_mode):
            mode = allowed | (status.st_mode & stat.S_ISGID)
            # The receipt is written to bt's own directory later, and must get the group too.
            if settings.set_gid_bit or (path == own and settings.group):
                mode |= stat.S_ISGID
        elif stat.S_ISREG(status.st_mode):
            for_all = 0o555 if status.st_mode & stat.S_IXUSR else 0o444
            mode = (status.st_mode | for_all) & (allowed | 0o7000)
        else:
            continue
        if settings.group_writable_installdir:
            mode |= stat.S_IWGRP
        if settings.read_only_installdir and not f"{path}/".startswith(f"{own}/"):
            mode &= ~0o222
        if mode != stat.S_IMODE(status.st_mode):
            os.chmod(path, mode)
        if stat.S_ISDIR(status.st_mode):
            pending += [entry.path for entry in os.scandir(path) if entry.path[len(str(tree)) + 1 :] not in others]


def make_writable(tree: Path) -> None:
    for folder, _, files in os.walk(tree):
        for path in (folder, *(os.path.join(folder, name) for name in files)):
            if not (mode := os.lstat(path).st_mode) & stat.S_IWUSR:
                os.chmod(path, mode | stat.S_IWUSR)


def disarm(tree: Path, *, drop_setuid: bool) -> None:
    """Take from a tree that a build has written all through which bt's own writes would reach further."""
    if (own := tree / OWN).is_symlink() or not own.is_dir():
        with writable(tree):
            own.unlink(missing_ok=True)
    shared: dict[int, list[str]] = {}
    for path, status in _entries(tree):
        if stat.S_ISDIR(status.st_mode):
            continue
        if path.startswith(f"{own}/") and (path == f"{own}/receipt.json" or not stat.S_ISREG(status.st_mode)):
            os.unlink(path)
        elif stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
            shared.setdefault(status.st_ino, []).append(path)
        if drop_setuid and status.st_mode & _SETUID and os.path.isfile(path):
            os.chmod(path, stat.S_IMODE(status.st_mode) & ~_SETUID)
    for paths in shared.values():
        if len(paths) < os.lstat(paths[0]).st_nlink:
            _give_own_copy(list(map(Path, paths)))


def _give_own_copy(names: list[Path]) -> None:
    """Replace a file that also has a name outside the tree, where a new mode would show too."""
    for name in names:
        with writable(name.parent), draft_of(name) as draft:
            if name == names[0]:
                shutil.copy2(name, draft)
            else:
                os.link(names[0], draft)


def drop_default_acl(folder: Path) -> None:
    """Keep new files in a folder from inheriting an ACL. In a user namespace, cp cannot copy one that names a group."""
    with contextlib.suppress(OSError):
        os.removexattr(folder, _DEFAULT_ACL)


def inherit_default_acl(tree: Path, folder: Path) -> None:
    """Give a tree the ACLs that it would have if it had been made in the folder."""
    try:
        acl = os.getxattr(folder, _DEFAULT_ACL)
    except OSError:
        return
    for path, status in _entries(tree):
        if stat.S_ISDIR(status.st_mode):
            os.setxattr(path, _DEFAULT_ACL, acl)
        if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
            os.setxattr(path, _ACCESS_ACL, acl)
            os.chmod(path, stat.S_IMODE(status.st_mode))


def _entries(tree: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The tree and all in it, without following a link. A directory that its owner cannot enter is opened."""
    pending = [str(tree)]
    while pending:
        yield (path := pending.pop()), (status := os.lstat(path))
        if stat.S_ISDIR(status.st_mode):
            if not os.access(path, os.R_OK | os.X_OK):
                os.chmod(path, status.st_mode | stat.S_IRWXU)
            pending += [entry.path for entry in os.scandir(path)]
