"""Give an install the site's permissions, whatever its build system chose."""

import grp
import os
import stat
from collections.abc import Collection
from pathlib import Path

from buildtool.settings.values import Settings
from buildtool.store.layout import OWN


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
            if path == own and settings.group:  # The receipt is written there later, and must get the group too.
                mode |= stat.S_ISGID
        elif stat.S_ISREG(status.st_mode):
            for_all = 0o555 if status.st_mode & stat.S_IXUSR else 0o444
            mode = (status.st_mode | for_all) & (allowed | 0o7000)
        else:
            continue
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
