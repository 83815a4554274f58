"""The part of a machine that an isolated child sees without being given it."""

import contextlib
import os
import pwd
import stat
from collections.abc import Iterator
from pathlib import Path

_DIRECTORIES = ("usr", "bin", "sbin", "lib*", "etc", "opt", "sys", "nix/store", "var/lib/texmf", "var/lib/R")
_DEVICES = (
    *("null", "zero", "full", "random", "urandom", "tty"),
    *("nvidia*", "kfd", "dri", "accel", "gdrdrv", "dxg"),
    *("infiniband", "hfi1*", "cxi*", "knem", "xpmem"),
)


def system_directories() -> list[Path]:
    found = [path for pattern in _DIRECTORIES for path in Path("/").glob(pattern)]
    return [*found, Path("/etc/resolv.conf")]  # That is often a link into /run.


def devices() -> list[Path]:
    return [path for pattern in _DEVICES for path in Path("/dev").glob(pattern)]


def closed_to_others(top: str = "/etc") -> Iterator[Path]:
    """What this user can read in /etc, and not every user can."""
    for entry in os.scandir(top):
        if entry.is_symlink():
            continue
        if not entry.stat().st_mode & stat.S_IROTH:
            if os.access(entry, os.R_OK):
                yield Path(entry)
        elif entry.is_dir():
            with contextlib.suppress(OSError):
                yield from closed_to_others(entry.path)


def own_files(*, with_network: bool) -> dict[Path, str]:
    """Files that stand in for the name services, which are out of reach. Java and MPI need both names."""
    files = {}
    with contextlib.suppress(KeyError, OSError):
        user, users = pwd.getpwuid(os.geteuid()), Path("/etc/passwd").read_text(errors="surrogateescape")
        line = f"{user.pw_name}:x:{user.pw_uid}:{user.pw_gid}::{user.pw_dir}:/bin/bash"
        if f"\n{user.pw_name}:" not in f"\n{users}":
            files[Path("/etc/passwd")] = f"{users.rstrip()}\n{line}\n"
    if not with_network and os.path.exists("/etc/hosts"):
        name = os.uname().nodename
        files[Path("/etc/hosts")] = f"127.0.0.1 localhost {name} {name.partition('.')[0]}\n::1 localhost\n"
    return files
