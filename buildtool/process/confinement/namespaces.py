"""Move this process into namespaces of its own. No root is needed where the kernel allows user namespaces."""

import errno
import fcntl
import os
import socket
import struct
from pathlib import Path

from buildtool.process.confinement import linux
from buildtool.process.confinement.policy import Policy

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_KEYCTL = {"x86_64": 250, "aarch64": 219, "ppc64le": 271, "riscv64": 219, "s390x": 280}
_KEYCTL_JOIN_SESSION_KEYRING = 1


def enter_namespaces(policy: Policy) -> None:
    """A namespace of processes takes effect for the children of this process, and the others at once."""
    flags = linux.CLONE_NEWNS
    if policy.isolated:
        flags |= linux.CLONE_NEWPID | linux.CLONE_NEWIPC
    if policy.isolated and not policy.network:
        flags |= linux.CLONE_NEWNET
    try:
        linux.call("unshare", flags)
    except PermissionError:
        _unshare_as_a_user(flags)
    # A slave still gets what an automounter mounts later. Either way, its own mounts reach no one.
    linux.mount("", Path("/"), linux.MS_REC | (linux.MS_PRIVATE if policy.isolated else linux.MS_SLAVE))
    if flags & linux.CLONE_NEWNET:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    if policy.isolated:
        _leave_session_keyring()


def _unshare_as_a_user(flags: int) -> None:
    """The user stays who they are: as a mapped root, tar and chown would try what they cannot do."""
    user, group = os.geteuid(), os.getegid()
    linux.call("unshare", flags | linux.CLONE_NEWUSER)
    linux.die_with_parent()  # A change of credentials may clear it.
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _leave_session_keyring() -> None:
    """The kernel's keyring of a login session holds Kerberos tickets, and git's passwords with some helpers."""
    if not (number := _KEYCTL.get(os.uname().machine)):
        raise OSError(f"bt cannot leave the kernel's keyring on {os.uname().machine}")
    try:
        linux.call("syscall", number, _KEYCTL_JOIN_SESSION_KEYRING, None, about="keyctl")
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.EPERM):  # With those, the child has no keyrings either.
            raise
