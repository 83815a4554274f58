"""A build's end of the run's pool of job slots, in the form that GNU make shares: a byte in a pipe for each slot."""

import contextlib
import os
import select
from collections.abc import Iterator

from buildtool.process.events import Wanting
from buildtool.process.worker import Send

SLOT, END_OF_SHARE = b"+", b"."


class Jobserver:
    def __init__(self, slots: int, supply: int, returns: int) -> None:
        self.slots, self._supply, self._returns = slots, supply, returns
        # Whether make's ends block is make's choice, and differs between versions.
        self.descriptors = open_anew(supply, os.O_RDONLY), open_anew(returns, os.O_WRONLY)

    @contextlib.contextmanager
    def for_make(self, send: Send) -> Iterator[str]:
        """MAKEFLAGS in the descriptor form, which every make from 4.2 on takes."""
        send(Wanting(for_make=True))
        try:
            yield " -j{} --jobserver-auth={},{}".format(self.slots, *self.descriptors)
        finally:
            send(Wanting())

    @contextlib.contextmanager
    def share(self, send: Send, most: int) -> Iterator[int]:
        """A fixed number of jobs, for a tool that cannot use the pool. The build's own slot is one of them."""
        send(Wanting(share=most))
        answer = b""
        while not answer.endswith(END_OF_SHARE):
            select.select([self._supply], [], [])
            with contextlib.suppress(BlockingIOError):  # The pool has just withdrawn what it offered to a make.
                answer += os.read(self._supply, 2**16)
        try:
            yield min(most, 1 + answer.count(SLOT))
        finally:
            os.write(self._returns, answer.removesuffix(END_OF_SHARE))


def open_anew(pipe: int, flags: int) -> int:
    """A new descriptor for a pipe. Unlike a duplicate, it has flags of its own."""
    return os.open(f"/proc/self/fd/{pipe}", flags)
