"""The job slots of a run, lent to the most urgent build that can use them.

A slot is a byte in a pipe, as GNU make has it. Each build takes slots from a pipe of its own, and all give them back
through one more. make cannot say how many it wants, so the pool offers some and sees whether they are taken.
"""

import math
import os
from dataclasses import dataclass

from buildtool.build.jobserver import Jobserver, give, open_anew, take

GLANCE_SECONDS = 0.01
"""A make that waits for a slot takes one within this time."""
_REST_SECONDS = 0.1
"""For so long, a build that took none is offered only those that no other wants."""


@dataclass
class _Tap:
    pipe: int
    urgency: float
    wants: str = ""
    appetite: int = 0
    """How many it is offered before any less urgent build."""
    offered: int = 0
    hesitates: bool = False
    """It left some of the last offer."""
    taken: int = 0
    """Since the time below."""
    since: float = -math.inf


class Pool:
    def __init__(self, slots: int) -> None:
        self.slots = self.free = slots
        self._returns = _pipe()
        self._taps: dict[str, _Tap] = {}

    def fileno(self) -> int:
        """It is readable when a slot has come back."""
        return self._returns

    def connect(self, module: str, urgency: float) -> None:
        """A build starts, on a slot of its own. Its makes count on that one, and do not take it from a pipe."""
        self.free -= 1
        self._taps[module] = _Tap(_pipe(), urgency)

    def jobserver(self, module: str, fair_share: int) -> Jobserver:
        """The build's end, for its own process."""
        return Jobserver(self.slots, fair_share, self._taps[module].pipe, self._returns)

    def disconnect(self, module: str) -> None:
        if not (tap := self._taps.pop(module, None)):
            return
        self.free += 1 + take(tap.pipe)
        os.close(tap.pipe)
        if not self._taps:  # A make that was killed never gives its slots back.
            take(self._returns)
            self.free = self.slots

    @property
    def builds(self) -> int:
        return len(self._taps)

    def note(self, module: str, wants: str, now: float) -> None:
        tap = self._taps[module]
        tap.wants, tap.appetite, tap.taken, tap.since = wants, self.slots, 0, now

    def collect(self, now: float) -> None:
        """Take in what has come back, and what was offered in vain."""
        self.free += take(self._returns)
        for tap in (each for each in self._taps.values() if each.offered):
            self.free += (left := take(tap.pipe))
            tap.taken += tap.offered - left
            if not left:
                tap.appetite, tap.taken, tap.since = min(self.slots, 2 * max(tap.appetite, tap.offered)), 0, now
            elif now - tap.since >= GLANCE_SECONDS and (tap.appetite or tap.taken):
                tap.appetite, tap.taken, tap.since = 2 * tap.taken, 0, now
            tap.offered, tap.hesitates = 0, bool(left)

    def lend(self, now: float) -> bool:
        """Offer all free slots. True if it should look again after a glance, to move those that were not taken."""
        taps = [tap for tap in self._taps.values() if tap.wants]
        # A fixed share comes first: it is asked for once, and has to last for the whole command.
        taps.sort(key=lambda tap: (tap.wants != "share", -tap.urgency))
        for tap in taps:
            if not tap.appetite and now - tap.since >= _REST_SECONDS:
                tap.appetite, tap.since = 1, now
            elif tap.appetite and not tap.hesitates:
                tap.since = now  # Its time runs only while it has slots before it.
            tap.offered, tap.hesitates = min(tap.appetite, self.free), False
            self.free -= tap.offered
        for place, tap in enumerate(taps):
            spare = math.ceil(self.free / (len(taps) - place))
            tap.offered += spare
            self.free -= spare
            give(tap.pipe, tap.offered)
        return len(taps) > 1 and any(tap.offered for tap in taps)

    def close(self) -> None:
        for descriptor in (self._returns, *(tap.pipe for tap in self._taps.values())):
            os.close(descriptor)


def _pipe() -> int:
    """One descriptor for both ends, since a large node runs hundreds of builds."""
    ends = os.pipe()
    both = open_anew(ends[0], os.O_RDWR | os.O_NONBLOCK)
    for end in ends:
        os.close(end)
    return both
