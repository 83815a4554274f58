"""Give up what a forked child has from its parent, and a build must not get at."""

import contextlib
import ctypes
import os
import re
import struct
from collections.abc import Collection
from pathlib import Path

from buildtool.process.confinement import linux

_OF_FILES_AND_USERS = (0, 1, 3, 4, 5, 6, 7, 10)
"""The capabilities that root keeps, since tar and cp fail for a root without them.

They are CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE. None undoes a mount.
"""
_SETFCAP = 31
"""Root needs this to make a user namespace, as the cluster tests do to leave the network."""
_OF_THE_TOKEN = r"(GH|GITHUB)_\w*TOKEN"
_CAPABILITY_VERSION_3 = 0x20080522
_MOST_CAPABILITIES = 64
_ARGUMENTS_START, _ENVIRONMENT_END = 48, 51
"""Fields of /proc/PID/stat, as proc(5) numbers them."""


def drop_capabilities(*, isolated: bool) -> None:
    kept: tuple[int, ...] = ()
    if os.geteuid() == 0:
        kept = _OF_FILES_AND_USERS if isolated else (*_OF_FILES_AND_USERS, _SETFCAP)
    for capability in range(_MOST_CAPABILITIES):
        if capability not in kept:
            with contextlib.suppress(OSError):  # The kernel has no such capability, or this process has none at all.
                linux.prctl(linux.PR_CAPBSET_DROP, capability)
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION_3, 0), ctypes.create_string_buffer(24)
    linux.call("capget", header, sets)
    left = struct.unpack("6I", sets.raw)[1] & sum(1 << capability for capability in kept)
    linux.call("capset", header, struct.pack("6I", left, left, 0, 0, 0, 0))


def forget_environment(*, isolated: bool) -> None:
    """Blank the variables and arguments that `bt` was started with, which /proc would show.

    A site's hooks still find the variables in `os.environ`, but for the token's. An isolated child keeps only PATH.
    """
    kept = {name: value for name, value in os.environ.items() if not re.fullmatch(_OF_THE_TOKEN, name)}
    os.environ.clear()
    os.environ.update({"PATH": kept.get("PATH", os.defpath)} if isolated else kept)
    fields = ["pid", "name", *Path("/proc/self/stat").read_text(errors="replace").rpartition(") ")[2].split()]
    start, end = int(fields[_ARGUMENTS_START - 1]), int(fields[_ENVIRONMENT_END - 1])
    ctypes.memset(start, 0, end - start)


def drop_descriptors(kept: Collection[int]) -> None:
    """Point all other descriptors at /dev/null. Their numbers stay taken, since objects that own them live on."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor != nothing and descriptor not in kept:
            os.dup2(nothing, descriptor, inheritable=False)
    os.close(nothing)
