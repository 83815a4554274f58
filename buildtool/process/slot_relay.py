"""A jobserver for one command, which a thread keeps filled from the run's pool.

It serves a command that has a limit of its own, and one that takes and returns slots through a single named fifo.
"""

import array
import contextlib
import fcntl
import os
import select
import tempfile
import termios
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from buildtool.process.jobserver import SLOT, Jobserver, make_flags, open_anew, open_pipe, read_slots
from buildtool.process.worker import Send

_TURN_SECONDS = 0.02
_LINGER_SECONDS = 1
"""How long a command has to take the slots in its pipe, before those beyond a reserve go to other builds."""


@contextlib.contextmanager
def limited_pipe(pool: Jobserver, send: Send, most: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """MAKEFLAGS for at most so many jobs, and the descriptors that they name."""
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, pipe := open_pipe())
        stack.callback(os.close, reading := open_anew(pipe, os.O_RDONLY))
        stack.callback(os.close, writing := open_anew(pipe, os.O_WRONLY))
        stack.enter_context(_relayed(pool, send, most, pipe))
        yield make_flags(most, (reading, writing)), (reading, writing)


@contextlib.contextmanager
def named_fifo(pool: Jobserver, send: Send, most: int, inside: Path) -> Iterator[Path]:
    """A fifo with the slots for at most so many jobs."""
    with contextlib.ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jobserver-", dir=inside)), "slots")
        os.mkfifo(path, 0o600)
        stack.callback(os.close, pipe := os.open(path, os.O_RDWR | os.O_NONBLOCK))
        stack.enter_context(_relayed(pool, send, most, pipe))
        yield path


@contextlib.contextmanager
def _relayed(pool: Jobserver, send: Send, most: int, pipe: int) -> Iterator[None]:
    has_siblings = pool.is_supplied
    relay = _Relay(pool, pipe, most - 1, has_siblings)
    # A command may look for slots only as it starts and when a job ends, so its first ones must be there before it.
    relay.add(pool.take_share(send, most))
    thread = threading.Thread(target=relay.run, daemon=True)
    with pool.supplied(send):
        thread.start()
        try:
            yield
        finally:
            relay.stopped.set()
            thread.join()
            pool.give_back(relay.held)


class _Relay:
    def __init__(self, pool: Jobserver, pipe: int, most_held: int, has_siblings: bool) -> None:
        self._pool, self._pipe, self._most_held = pool, pipe, most_held
        self._has_siblings = has_siblings
        """Whether other commands of the same build may want slots meanwhile."""
        self._no_excess_at = time.monotonic()
        self.held = 0
        """The slots taken from the pool: those that the command uses, and those in its pipe."""
        self.stopped = threading.Event()

    def add(self, count: int) -> None:
        self.held += count
        os.write(self._pipe, SLOT * count)

    def run(self) -> None:
        while not self.stopped.is_set():
            demand = self._pool.demand.read()
            if demand.owed:
                self._repay(demand.owed)
            else:
                self._adjust(is_alone=not demand.has_rivals and not self._has_siblings)

    def _repay(self, count: int) -> None:
        """Wait on the pipe, since a busy command takes a slot again just after it has returned it."""
        if _is_readable_soon(self._pipe):
            self._remove(count)
            self.stopped.wait(_TURN_SECONDS)  # The pool has yet to work out what is still owed.

    def _adjust(self, is_alone: bool) -> None:
        """Keep a reserve in the pipe, by which the command can grow. With no rival, that is every slot."""
        unused = _bytes_in(self._pipe)
        reserve = self._most_held if is_alone else max(1, (self.held - unused) // 2)
        if unused <= reserve:
            self._no_excess_at = time.monotonic()
        elif time.monotonic() - self._no_excess_at > _LINGER_SECONDS:
            self._remove(unused - reserve)
        wanted = min(reserve - unused, self._most_held - self.held)
        if wanted <= 0:
            self.stopped.wait(_TURN_SECONDS)
        elif _is_readable_soon(self._pool.fileno()):
            self.add(self._pool.take(wanted))

    def _remove(self, most: int) -> None:
        count = read_slots(self._pipe, min(most, self.held))
        self.held -= count
        self._pool.give_back(count)


def _is_readable_soon(descriptor: int) -> bool:
    return bool(select.select([descriptor], [], [], _TURN_SECONDS)[0])


def _bytes_in(pipe: int) -> int:
    count = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, count)
    return count[0]
