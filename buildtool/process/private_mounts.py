"""Mount a stage over a prefix for this process and its children alone, while everyone else still sees the prefix."""

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000


def mount_privately(mounts: Iterable[tuple[Path, Path]]) -> bool:
    """Each pair is a stage and its prefix. False where the kernel, or the site's policy, does not allow it."""
    libc = ctypes.CDLL(None)
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNS):
        if libc.unshare(_CLONE_NEWNS | _CLONE_NEWUSER):
            return False
        # The user stays who they are: as a mapped root, tar and chgrp would try what they cannot do.
        try:
            for name, text in (
                ("setgroups", "deny"),
                ("uid_map", f"{user} {user} 1"),
                ("gid_map", f"{group} {group} 1"),
            ):
                Path("/proc/self", name).write_text(text)
        except OSError:
            return False
    # As a slave it still gets what an automounter mounts later, and its own mounts reach no one.
    if libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None):
        return False
    bind = ctypes.c_ulong(_MS_BIND)
    return not any(libc.mount(bytes(stage), bytes(prefix), None, bind, None) for stage, prefix in mounts)
