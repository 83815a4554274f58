"""Stand above a job's processes, and end them all when the job ends, whatever group or session they moved to."""

import contextlib
import os
import signal
import time
from pathlib import Path

from buildtool.base.traversal import closure
from buildtool.process.confinement import linux

_AWAITED = {signal.SIGTERM, signal.SIGCHLD}
_GRACE_SECONDS = 0.2
"""The time between SIGTERM and SIGKILL, in which make deletes the file that it was writing."""


def fork_under_supervision() -> None:
    """Fork, and return only in the child.

    This process stays until the child ends or SIGTERM comes. It then ends all its descendants, and exits with the
    child's status as a shell gives it.
    """
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    if not (child := os.fork()):
        linux.die_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return
    status = 1
    try:
        status = _wait_for(child)
        _end_descendants()
    finally:
        os._exit(status)


def _wait_for(child: int) -> int:
    while signal.sigwait(_AWAITED) == signal.SIGCHLD:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return 128 + signal.SIGTERM


def _end_descendants() -> None:
    """Orphans become children of this process, so none is left once it has no child."""
    with contextlib.suppress(ChildProcessError):
        _reap()
        _signal_descendants(signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            signal.sigtimedwait([signal.SIGCHLD], left)
            _reap()
        while _signal_descendants(signal.SIGKILL):
            signal.sigtimedwait([signal.SIGCHLD], _GRACE_SECONDS)
            _reap()


def _reap() -> None:
    """Raises ChildProcessError when there is no child left."""
    while os.waitpid(-1, os.WNOHANG)[0]:
        pass


def _signal_descendants(number: int) -> bool:
    """False if none got the signal: what is left then runs as another user."""
    children: dict[str, list[str]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            parent = Path("/proc", name, "stat").read_bytes().rpartition(b") ")[2].split()[1]
            children.setdefault(parent.decode(), []).append(name)
    is_sent = False
    for pid in closure(children.get(str(os.getpid()), ()), lambda each: children.get(each, ())):
        with contextlib.suppress(OSError):
            os.kill(int(pid), number)
            is_sent = True
    return is_sent
