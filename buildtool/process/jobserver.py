"""A build's end of the run's pool of job slots, in the form that GNU make shares: a byte in a pipe for each slot."""

import contextlib
import mmap
import os
import select
from collections.abc import Iterator
from typing import NamedTuple

from buildtool.process.events import Wanting
from buildtool.process.worker import Send

SLOT, END_OF_SHARE = b"+", b"."
_OFFER_SECONDS = 0.02
"""The pool makes its next offer within this time, if it has a free slot."""


class Demand(NamedTuple):
    """What the other builds want of the slots that one build holds."""

    owed: int
    """How many slots more urgent work waits for."""
    has_rivals: bool
    """Whether any other build takes slots as they come."""


class DemandBoard:
    """Memory in which the pool keeps a build's Demand. Forked processes share it, and it costs no descriptor."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 2)

    def write(self, demand: Demand) -> None:
        self._memory[:] = bytes((min(demand.owed, 255), demand.has_rivals))

    def read(self) -> Demand:
        return Demand(self._memory[0], bool(self._memory[1]))


class Jobserver:
    def __init__(self, slots: int, supply: int, returns: int, demand: DemandBoard) -> None:
        self.slots, self._supply, self._returns, self.demand = slots, supply, returns, demand
        # Whether make's ends block is make's choice, and differs between versions.
        self.descriptors = open_anew(supply, os.O_RDONLY), open_anew(returns, os.O_WRONLY)
        self.is_supplied = False

    @property
    def all_descriptors(self) -> tuple[int, ...]:
        """Those that a process must keep open to use the pool."""
        return self._supply, self._returns, *self.descriptors

    @contextlib.contextmanager
    def supplied(self, send: Send) -> Iterator[None]:
        """The pool offers slots meanwhile. Threads and forked processes that start within may all use them at once."""
        if self.is_supplied:
            yield
            return
        self.is_supplied = True
        send(Wanting(for_make=True))
        try:
            yield
        finally:
            self.is_supplied = False
            send(Wanting())

    def fileno(self) -> int:
        """A descriptor that is readable while a slot is on offer. Another may take that slot first."""
        return self._supply

    def take(self, most: int = 1) -> int:
        """Take slots that are on offer, without waiting, and return their number."""
        return read_slots(self._supply, most)

    def give_back(self, count: int = 1) -> None:
        os.write(self._returns, SLOT * count)

    @contextlib.contextmanager
    def for_make(self, send: Send) -> Iterator[str]:
        """MAKEFLAGS that name `descriptors`."""
        with self.supplied(send):
            yield make_flags(self.slots, self.descriptors)

    @contextlib.contextmanager
    def share(self, send: Send, most: int) -> Iterator[int]:
        """A fixed number of jobs, for a tool that cannot use the pool. The caller's own slot is one of them."""
        taken = self.take_share(send, most)
        try:
            yield min(most, 1 + taken)
        finally:
            self.give_back(taken)

    def take_share(self, send: Send, most: int) -> int:
        """Take the slots for up to `most` jobs, beside the caller's own, and return their number."""
        if self.is_supplied:  # Others read the pipe too, so an answer in it might reach the wrong one.
            select.select([self._supply], [], [], _OFFER_SECONDS if most > 1 else 0)
            return self.take(most - 1)
        send(Wanting(share=most))
        answer = b""
        while not answer.endswith(END_OF_SHARE):
            select.select([self._supply], [], [])
            with contextlib.suppress(BlockingIOError):  # The pool has just withdrawn what it offered to a make.
                answer += os.read(self._supply, 2**16)
        return answer.count(SLOT)


def make_flags(jobs: int, descriptors: tuple[int, int]) -> str:
    """MAKEFLAGS in the descriptor form, which every make from 4.2 on takes."""
    return " -j{} --jobserver-auth={},{}".format(jobs, *descriptors)


def read_slots(pipe: int, most: int = 2**16) -> int:
    """Take slots out of a pipe that does not block, and return their number."""
    try:
        return len(os.read(pipe, most))
    except BlockingIOError:
        return 0


def open_pipe() -> int:
    """A pipe that does not block. It has one descriptor for both ends, since a large node runs hundreds of builds."""
    ends = os.pipe()
    both = open_anew(ends[0], os.O_RDWR | os.O_NONBLOCK)
    for end in ends:
        os.close(end)
    return both


def open_anew(pipe: int, flags: int) -> int:
    """A new descriptor for a pipe. Unlike a duplicate, it has flags of its own."""
    return os.open(f"/proc/self/fd/{pipe}", flags)
