"""Hold this process and its children to a policy with Landlock. The numbers are those of <linux/landlock.h>."""

import contextlib
import os
import stat
import struct
from collections.abc import Iterator
from pathlib import Path

from buildtool.process.confinement import linux
from buildtool.process.confinement.policy import Policy, real

_OLDEST_VERSION = 2
"""Version 1 refuses to move a file from one directory to another, as most builds do."""
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
_WRITE_FILE, _READ_FILE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 14
_CHANGE_DIRECTORY = sum(1 << bit for bit in range(4, 14))
"""The rights to remove, make and move each kind of entry."""
_SCOPE_ABSTRACT_SOCKETS = 1
_FIRST_WITH_TRUNCATE, _FIRST_WITH_SCOPES = 3, 6


def usable_version() -> int:
    """The kernel's version of Landlock; 0 where it has none, has it switched off, or has only the first."""
    try:
        version = linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0
    return version if version >= _OLDEST_VERSION else 0


def restrict(policy: Policy, version: int) -> None:
    """With namespaces, this adds what they cannot give: it covers later mounts, and sockets that have no path."""
    write = _WRITE_FILE | (_TRUNCATE if version >= _FIRST_WITH_TRUNCATE else 0)
    change = write | _CHANGE_DIRECTORY
    writable = [*policy.writable, policy.temporary, Path("/dev/shm")]
    hidden = []
    if policy.means == "namespaces":
        writable += [Path("/tmp"), Path("/var/tmp"), *(each.target for each in policy.mounts if each.writable)]
    else:
        hidden = [real(path) for path in policy.hidden if os.path.exists(path)]
    rules = [(Path("/dev"), write), (Path("/proc"), write), *((real(path), change) for path in writable)]
    if hidden:  # Rules can only allow, so a file is hidden by allowing all else.
        named = (path for path in map(real, (*policy.readable, *writable)) if not _holds_any(path, hidden))
        rules += [(path, _READ_FILE) for path in (*named, *_all_but(hidden))]
    scopes = _SCOPE_ABSTRACT_SOCKETS if policy.isolated and version >= _FIRST_WITH_SCOPES else 0
    handled = struct.pack("QQQ", change | (_READ_FILE if hidden else 0), 0, scopes)
    ruleset = linux.call("syscall", _CREATE_RULESET, handled, len(handled), 0, about="landlock_create_ruleset")
    for path, rights in rules:
        _allow(ruleset, path, rights)
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0, about="landlock_restrict_self")
    os.close(ruleset)


def _holds_any(path: Path, hidden: list[Path]) -> bool:
    return any(each.is_relative_to(path) for each in hidden)


def _all_but(hidden: list[Path]) -> Iterator[Path]:
    for folder in {parent for path in hidden for parent in path.parents}:
        with contextlib.suppress(PermissionError):
            yield from (path for path in folder.iterdir() if not _holds_any(path, hidden))


def _allow(ruleset: int, path: Path, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:  # What is not there, or is closed to the user, needs no rule.
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= ~_CHANGE_DIRECTORY
    rule = struct.pack("=Qi", rights, descriptor)
    linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0, about=f"landlock_add_rule {path}")
    os.close(descriptor)
