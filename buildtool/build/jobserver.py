"""One pool of job slots for a run, shared with GNU make: a pipe with a byte in it for each free slot."""

import contextlib
import os
import select
import time
from collections.abc import Iterator

_PATIENCE = 10


class Jobserver:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.descriptors = os.pipe()
        # Opened anew, not duplicated: whether make's end blocks is make's choice, and differs between versions.
        self._reader = os.open(f"/proc/self/fd/{self.descriptors[0]}", os.O_RDONLY | os.O_NONBLOCK)
        self.give(slots)

    @property
    def makeflags(self) -> str:
        """The descriptor form, which every make from 4.2 on takes."""
        return " -j{} --jobserver-auth={},{}".format(self.slots, *self.descriptors)

    def fileno(self) -> int:
        return self._reader

    def take(self, most: int = 1) -> int:
        try:
            return len(os.read(self._reader, most))
        except BlockingIOError:
            return 0

    def give(self, count: int = 1) -> None:
        os.write(self.descriptors[1], b"+" * count)

    def refill(self) -> None:
        """A killed make loses its slots. Called when no build runs, this brings them back."""
        self.take(2**16)
        self.give(self.slots)

    @contextlib.contextmanager
    def share(self, fair: int, most: int) -> Iterator[int]:
        """A fixed number of jobs, for a tool that cannot use the pool. The caller's own slot is one of them."""
        held = 1 + self.take(most - 1)
        deadline = time.monotonic() + _PATIENCE
        while held < min(fair, most) and select.select([self], [], [], max(0, deadline - time.monotonic()))[0]:
            held += self.take(most - held)
        try:
            yield held
        finally:
            self.give(held - 1)

    def close(self) -> None:
        for descriptor in (self._reader, *self.descriptors):
            os.close(descriptor)
