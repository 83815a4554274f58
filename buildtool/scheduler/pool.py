"""The job slots of a run, lent to the most urgent build that can use them.

A slot is a byte in a pipe, as GNU make has it. Each build takes slots from one pipe of its own, and gives them back
through another. make cannot say how many it wants, so the pool offers some and sees whether they are taken.
"""

import math
import os
import select
from dataclasses import dataclass

from buildtool.process.events import Wanting
from buildtool.process.jobserver import END_OF_SHARE, SLOT, Demand, DemandBoard, Jobserver, open_pipe, read_slots

GLANCE_SECONDS = 0.01
"""A make that waits for a slot takes one within this time."""
_REST_SECONDS = 0.1
"""How long a make that took no slot is offered only those that no other wants."""
_PATIENCE_SECONDS = 10
"""How long a fixed share is held back while it is less than an even part of the pool."""


@dataclass
class _Tap:
    """One build's connection to the pool."""

    supply: int
    returns: int
    demand: DemandBoard
    urgency: float
    wants: Wanting = Wanting()  # noqa: RUF009
    lent: int = 0
    """The slots that the build has beside its own, with those on offer."""
    appetite: int = 0
    """How many slots the build is offered before any less urgent build."""
    offered: int = 0
    hesitates: bool = False
    """Whether the build left some of the last offer."""
    taken: int = 0
    """Slots taken since `counting_since`."""
    counting_since: float = 0


class Pool:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._taps: dict[str, _Tap] = {}
        self._returning = select.epoll()

    def fileno(self) -> int:
        """A descriptor that is readable when a slot has come back."""
        return self._returning.fileno()

    @property
    def builds(self) -> int:
        return len(self._taps)

    @property
    def free(self) -> int:
        return self.slots - sum(1 + tap.lent for tap in self._taps.values())

    def connect(self, module: str, urgency: float) -> None:
        """A build starts, on a slot of its own. Its makes count on that one, and do not take it from a pipe."""
        tap = self._taps[module] = _Tap(open_pipe(), open_pipe(), DemandBoard(), urgency)
        self._returning.register(tap.returns, select.EPOLLIN)

    def jobserver(self, module: str) -> Jobserver:
        """The build's end, for its own process."""
        tap = self._taps[module]
        return Jobserver(self.slots, tap.supply, tap.returns, tap.demand)

    def disconnect(self, module: str) -> None:
        """Free all that a build was lent, also what a killed make never gave back."""
        if tap := self._taps.pop(module, None):
            self._returning.unregister(tap.returns)
            os.close(tap.supply)
            os.close(tap.returns)

    def note(self, module: str, wants: Wanting, now: float) -> None:
        tap = self._taps[module]
        tap.wants, tap.appetite, tap.taken, tap.counting_since = wants, self.slots, 0, now

    def collect(self, now: float) -> None:
        """Take in what has come back, and what was offered in vain."""
        returning = dict(self._returning.poll(0))
        for tap in self._taps.values():
            if tap.returns in returning:
                tap.lent = max(0, tap.lent - read_slots(tap.returns))
            if tap.offered:
                self._withdraw(tap, now)

    def lend(self, now: float, packages_waiting: int = 0) -> bool:
        """Offer all free slots. True if it should look again after a glance, to move those that were not taken."""
        taps = sorted(self._taps.values(), key=lambda tap: -tap.urgency)
        # A fixed share comes first: it is asked for once, and has to last for the whole command.
        all_granted = all(self._grant(tap, now) for tap in taps if tap.wants.share)
        makes, free = [tap for tap in taps if tap.wants.for_make], self.free
        if not all_granted:
            for tap in makes:
                tap.demand.write(Demand(owed=1, has_rivals=True))
            return False
        owed = packages_waiting
        for tap in makes:
            if not tap.appetite and now - tap.counting_since >= _REST_SECONDS:
                tap.appetite, tap.counting_since = 1, now
            elif tap.appetite and not tap.hesitates:
                tap.counting_since = now  # Its time runs only while it has slots before it.
            tap.offered, tap.hesitates = min(tap.appetite, free), False
            free -= tap.offered
            tap.demand.write(Demand(owed, has_rivals=len(makes) > 1))
            owed += tap.appetite - tap.offered
        for place, tap in enumerate(makes):
            free -= (spare := math.ceil(free / (len(makes) - place)))
            tap.offered += spare
            tap.lent += tap.offered
            os.write(tap.supply, SLOT * tap.offered)
        return len(makes) > 1 and any(tap.offered for tap in makes)

    def close(self) -> None:
        for module in list(self._taps):
            self.disconnect(module)
        self._returning.close()

    def _withdraw(self, tap: _Tap, now: float) -> None:
        left = read_slots(tap.supply)
        tap.lent -= left
        tap.taken += tap.offered - left
        if not left:
            tap.appetite, tap.taken, tap.counting_since = min(self.slots, 2 * max(tap.appetite, tap.offered)), 0, now
        elif now - tap.counting_since >= GLANCE_SECONDS and (tap.appetite or tap.taken):
            tap.appetite, tap.taken, tap.counting_since = 2 * tap.taken, 0, now
        tap.offered, tap.hesitates = 0, bool(left)

    def _grant(self, tap: _Tap, now: float) -> bool:
        """Give a fixed share; False if it must wait. Beyond an even part, half is left for whoever asks next."""
        even, free = self.slots // self.builds, self.free
        jobs = min(tap.wants.share, 1 + free, max(even, 1 + free // 2))
        if jobs < min(tap.wants.share, even) and now - tap.counting_since < _PATIENCE_SECONDS:
            return False
        tap.wants, tap.lent = Wanting(), tap.lent + jobs - 1
        os.write(tap.supply, SLOT * (jobs - 1) + END_OF_SHARE)
        return True
