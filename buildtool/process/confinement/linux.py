"""The system calls that Python 3.11 lacks. Each raises OSError when it fails."""

import ctypes
import os
import signal
from pathlib import Path

CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWUSER = 0x20000, 0x8000000, 0x10000000
CLONE_NEWPID, CLONE_NEWNET = 0x20000000, 0x40000000
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REMOUNT = 0x1, 0x2, 0x4, 0x8, 0x20
MS_NOSYMFOLLOW, MS_BIND, MS_REC, MS_PRIVATE, MS_SLAVE = 0x100, 0x1000, 0x4000, 0x40000, 0x80000
MNT_DETACH = 2
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_CAPBSET_DROP = 1, 4, 24
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None, about: object = "") -> int:
    """Call a function of the C library. An error names the function and `about`."""
    result: int = getattr(_libc, name)(*(ctypes.c_long(each) if type(each) is int else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), f"{name} {about}".strip())
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def die_with_parent() -> None:
    prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def mount(source: Path | str, target: Path, flags: int, kind: str = "", options: str = "") -> None:
    texts = (os.fsencode(source), bytes(target), kind.encode())
    call("mount", *texts, flags, options.encode() or None, about=target)
