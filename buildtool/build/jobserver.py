"""A build's end of the run's pool of job slots, in the form that GNU make shares: a byte in a pipe for each slot."""

import contextlib
import os
import select
import time
from collections.abc import Iterator

from buildtool.build.events import Wanting
from buildtool.build.worker import Send

_PATIENCE = 10
"""So long it waits for its fair share."""
_MOMENT = 0.1
"""And so long for the pool's first answer."""


class Jobserver:
    def __init__(self, slots: int, fair_share: int, supply: int, returns: int) -> None:
        self.slots, self._fair_share = slots, fair_share
        self._supply, self._returns = supply, returns
        # Whether make's ends block is make's choice, and differs between versions.
        self.descriptors = open_anew(supply, os.O_RDONLY), open_anew(returns, os.O_WRONLY)

    @contextlib.contextmanager
    def for_make(self, send: Send) -> Iterator[str]:
        """MAKEFLAGS in the descriptor form, which every make from 4.2 on takes."""
        with _wanting(send, "make"):
            yield " -j{} --jobserver-auth={},{}".format(self.slots, *self.descriptors)

    @contextlib.contextmanager
    def share(self, send: Send, most: int) -> Iterator[int]:
        """A fixed number of jobs, for a tool that cannot use the pool. The build's own slot is one of them."""
        held, began = 1, time.monotonic()
        with _wanting(send, "share"):
            while held < most:
                patience = _PATIENCE if held < self._fair_share else _MOMENT if held == 1 else 0
                if not select.select([self._supply], [], [], max(0, began + patience - time.monotonic()))[0]:
                    break
                held += take(self._supply, most - held)
        try:
            yield held
        finally:
            give(self._returns, held - 1)


@contextlib.contextmanager
def _wanting(send: Send, kind: str) -> Iterator[None]:
    send(Wanting(kind))
    try:
        yield
    finally:
        send(Wanting(""))


def open_anew(pipe: int, flags: int) -> int:
    """Unlike a duplicate, it has flags of its own."""
    return os.open(f"/proc/self/fd/{pipe}", flags)


def take(pipe: int, most: int = 2**16) -> int:
    try:
        return len(os.read(pipe, most))
    except BlockingIOError:
        return 0


def give(pipe: int, count: int) -> None:
    os.write(pipe, b"+" * count)
