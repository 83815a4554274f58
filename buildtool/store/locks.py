"""Locks on packages. They are `fcntl` locks, which hold across NFS and end with their owner."""

import errno
import fcntl
import hashlib
import os
import struct
import time
from collections.abc import Callable, Collection
from typing import Self

from buildtool.base.errors import ExternalError, UsageError
from buildtool.store.layout import Layout

_POLL_SECONDS = 0.2
_FLOCK = "hhqqi4x"


def closed_to_you(path: object) -> str:
    return (
        f"you cannot write to {path}. Choose another --prefix; or, to share the tree, have its owner run "
        "'chmod -R g+w' on it, and set umask to 002."
    )


class Locks:
    """A set of package locks. Each is one byte of one file, so any number needs one descriptor.

    A process may have only one such set at a time: closing any descriptor of a file drops all its locks on it.
    """

    def __init__(self, layout: Layout, *, writing: bool = True, inherited: bool = False) -> None:
        """Open the lock file. `inherited` locks are shared with forked processes, and end with the last of them."""
        self._layout = layout
        self._inherited = inherited
        self._descriptor = None
        if writing:
            try:
                layout.journals.mkdir(parents=True, exist_ok=True)
                self._descriptor = os.open(layout.lock_file, os.O_RDWR | os.O_CREAT, 0o666)
            except PermissionError as error:
                raise UsageError(closed_to_you(error.filename)) from None
        elif layout.lock_file.exists():
            self._descriptor = os.open(layout.lock_file, os.O_RDONLY)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def wait_for(self, module: str, *, exclusive: bool) -> None:
        """Take a lock once it is free. This polls, since EasyBuild's lock is a directory."""
        while not self.take(module, exclusive=exclusive):
            time.sleep(_POLL_SECONDS)

    def take(self, module: str, *, exclusive: bool) -> bool:
        """Lock a package to change it, or share the lock to use it. False if someone is in the way."""
        if module in self._layout.throwaway:
            return True
        if self._layout.easybuild_lock(module).exists():
            return False
        if self._descriptor is None:
            return True
        position = int.from_bytes(hashlib.sha256(module.encode()).digest()[:7])
        try:
            kind = fcntl.F_WRLCK if exclusive else fcntl.F_RDLCK
            command = fcntl.F_OFD_SETLK if self._inherited else fcntl.F_SETLK
            fcntl.fcntl(self._descriptor, command, struct.pack(_FLOCK, kind, os.SEEK_SET, position, 1, 0))
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return False
            raise ExternalError(
                f"{self._layout.lock_file} cannot be locked: {error.strerror}. "
                "Install onto a file system with POSIX locks (for Lustre, one mounted with 'flock')."
            ) from None
        return True


def lock_all(layout: Layout, changed: Collection[str], used: Collection[str], waiting: Callable[[str], None]) -> Locks:
    """Take all the locks at once, for this process and its forks. It waits with none in hand, so it cannot deadlock."""
    wanted = dict.fromkeys(used, False) | dict.fromkeys(changed, True)
    while True:
        locks = Locks(layout, inherited=True)
        if not (busy := next((each for each in sorted(wanted) if not locks.take(each, exclusive=wanted[each])), "")):
            return locks
        locks.close()
        waiting(busy)
        with Locks(layout) as probe:
            probe.wait_for(busy, exclusive=wanted[busy])
