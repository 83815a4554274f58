"""Which extension starts next, which must be built again, and which enters the prefix. It knows no process or clock.

An extension is its index in the list. Extensions enter the prefix in that order, so a build never sees a later one.
It sees those that had entered when it started, and borrows the trees of what else it needs. An attempt is discarded
when an earlier extension that it did not see turns out to provide a name that it looked for.
"""

import heapq
import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from buildtool.build.outline import ANYTHING
from buildtool.pipeline.extensions.urgency import latest_starts

Way = Literal["reused", "aside", "in place"]
Verdict = Literal["made", "failed", "skipped"]
_MOST_MISSES = 3
"""An extension that has missed an earlier one this often waits until all of them are in the prefix."""
_MOST_BORROWED = 200
"""Each borrowed tree lengthens the search paths, and the kernel limits the length of a variable."""
_LENT_UNASKED = 16
_MOST_NAMES_HELD = 500_000
"""What the extensions that wait for their turn have looked for is held in memory. Past this, no more are started."""


class Task(NamedTuple):
    """What is known of an extension before any is built."""

    seconds: float
    needs: tuple[int, ...] = ()
    """The earlier extensions that its build needs."""
    needs_to_run: tuple[int, ...] = ()
    """The extensions, earlier or later, that a build needs in order to use it."""
    needs_all: bool = False
    in_place: bool = False
    is_unchanged: bool = False
    """Whether it is expected to be made from the same as in an earlier build, so that its users can be reused."""
    is_reusable: bool = False


class Start(NamedTuple):
    position: int
    way: Way
    borrowed: tuple[int, ...] = ()


@dataclass
class _Attempt:
    way: Way
    entered: int
    """How many extensions had had their turn when it started."""
    borrowed: frozenset[int]
    state: Literal["running", "stale", "made", "failed"] = "running"
    """A stale attempt is still running, on a tree that has been discarded."""
    looked_for: Collection[str] = ()
    provides: Collection[str] = ()
    borrowers: list[tuple[int, "_Attempt"]] = field(default_factory=list)


class Schedule:
    def __init__(self, tasks: Sequence[Task], slots: int) -> None:
        self._tasks = list(tasks)
        self._urgency = latest_starts([task.seconds for task in tasks], [task.needs for task in tasks], slots)
        self.entered = 0
        """How many extensions have had their turn. It is also the one whose turn comes next."""
        self._attempts: dict[int, _Attempt] = {}
        self._running = 0
        self._lost: set[int] = set()
        """The extensions that have failed for good, and those that need them."""
        self._providers: dict[str, list[int]] = defaultdict(list)
        self._seekers: dict[str, set[int]] = defaultdict(set)
        self._names_held = 0
        self._missed_before: set[int] = set()
        """The extensions that some build has missed. Every later build borrows them, until they have entered."""
        self._misses = [0] * len(tasks)
        self._repeated: set[int] = set()
        self._barriers: list[int] = []
        """A heap of the extensions that were found to need the prefix only after the schedule was made."""
        self._earliest = _earliest_turns(tasks)
        """How many must have entered before each may be built."""
        self._queue: list[tuple[float, int]] = []
        self._until_made: dict[int, list[int]] = defaultdict(list)
        self._until_entered: dict[int, list[int]] = defaultdict(list)
        for position in range(len(tasks)):
            self._enqueue(position)

    @property
    def is_done(self) -> bool:
        return self.entered == len(self._tasks)

    def next_start(self) -> Start | None:
        """The most urgent extension that can start now. One that is built in place starts only when nothing runs."""
        if not self.is_done and self._way(self.entered) == "in place":
            return None if self._running or self.turn() else Start(self.entered, "in place")
        if self._names_held > _MOST_NAMES_HELD and self.entered in self._attempts:
            return None
        while self._queue:
            position = self._queue[0][1]
            if self._way(position) == "reused":
                return Start(position, "reused")
            entry = heapq.heappop(self._queue)
            if start := self._start_or_put_off(position):
                heapq.heappush(self._queue, entry)
                return start
        return None

    def begin(self, start: Start) -> None:
        """Note that what `next_start` has just returned is running."""
        if start.way != "in place":
            heapq.heappop(self._queue)
        attempt = self._attempts[start.position] = _Attempt(start.way, self.entered, frozenset(start.borrowed))
        self._running += 1
        for lender in start.borrowed:
            self._attempts[lender].borrowers.append((start.position, attempt))

    def finish(self, position: int, looked_for: Collection[str], provides: Collection[str] | None) -> None:
        """Note that an attempt has ended. `provides` is None if it failed."""
        attempt = self._attempts[position]
        self._running -= 1
        is_stale, attempt.state = attempt.state == "stale", "failed"
        if is_stale:
            self._discard(position)
        elif attempt.way == "aside" and ANYTHING in looked_for and attempt.entered < position:
            self._earliest[position] = position
            self._discard(position)
        elif missed := self._missed(position, looked_for):
            self._learn(position, missed)
        else:
            attempt.looked_for = looked_for
            self._names_held += len(looked_for)
            for name in looked_for:
                self._seekers[name].add(position)
            if provides is not None:
                self._publish(position, provides)
            self._doubt_failure()

    def repeat(self, position: int, *, in_place: bool = False) -> None:
        """End a running attempt whose tree is of no use. The next one is built, and borrows nothing that this did."""
        attempt = self._attempts[position]
        self._running -= 1
        attempt.state = "failed"
        self._earliest[position] = max(self._earliest[position], 1 + max(attempt.borrowed, default=-1))
        self._tasks[position] = self._tasks[position]._replace(is_reusable=False)
        self._repeated.add(position)
        if in_place:
            self._move_to_prefix(position)
        self._discard(position)

    def turn(self) -> Verdict | None:
        """How the extension whose turn it is has ended; None while it has not."""
        if self.entered in self._lost:
            return "skipped"
        attempt = self._attempts.get(self.entered)
        if not attempt or attempt.state in ("running", "stale"):
            return None
        return "made" if attempt.state == "made" else "failed"

    def refuse(self, *, in_place: bool = False) -> None:
        """Have the extension whose turn it is built again, since its files cannot enter the prefix after all."""
        self._mark_changed(self.entered)
        if in_place:
            self._move_to_prefix(self.entered)
        self._discard(self.entered)

    def advance(self) -> None:
        """Note that the extension whose turn it was is in the prefix, or has been given up."""
        position = self.entered
        if attempt := self._attempts.pop(position, None):
            self._forget_seeker(position, attempt)
            attempt.borrowers.clear()
            if attempt.state == "failed":
                self._lost.add(position)
        self.entered += 1
        self._missed_before.discard(position)
        while self._barriers and self._barriers[0] <= position:
            heapq.heappop(self._barriers)
        for each in (*self._until_made.pop(position, ()), *self._until_entered.pop(self.entered, ())):
            self._enqueue(each)
        self._doubt_failure()

    def _doubt_failure(self) -> None:
        """A failure counts only if the build had all earlier extensions, since it may not report what it lacked."""
        attempt = self._attempts.get(self.entered)
        if attempt and attempt.state == "failed" and attempt.entered < self.entered:
            self._discard(self.entered)

    def _way(self, position: int) -> Way:
        task = self._tasks[position]
        if task.is_reusable:
            return "reused"
        return "in place" if task.in_place else "aside"

    def _enqueue(self, position: int) -> None:
        if (way := self._way(position)) != "in place":
            heapq.heappush(self._queue, (-math.inf if way == "reused" else self._urgency[position], position))

    def _start_or_put_off(self, position: int) -> Start | None:
        """How an extension can start aside. If it cannot yet, it is queued again when what it waits for has come."""
        if self._barriers and self._barriers[0] < position:
            self._earliest[position] = max(self._earliest[position], self._barriers[0] + 1)
        if self._earliest[position] > self.entered:
            self._until_entered[self._earliest[position]].append(position)
            return None
        needs = self._tasks[position].needs
        if not self._lost.isdisjoint(needs):
            self._lost.add(position)
            self._wake(position)
            return None
        borrowed = [] if self._last_unmade(needs) is not None else self._to_borrow(position)
        if (awaited := self._last_unmade([*needs, *borrowed])) is not None:
            self._until_made[awaited].append(position)
            return None
        if len(borrowed) > _MOST_BORROWED:
            self._until_entered[borrowed[-_MOST_BORROWED]].append(position)
            return None
        return Start(position, "aside", tuple(sorted({*borrowed, *self._to_lend_unasked(position)})))

    def _to_lend_unasked(self, position: int) -> list[int]:
        """The trees that are nearest to their turn. They cost little to lend, and the build might miss them."""
        if position in self._repeated:
            return []
        near = range(self.entered, min(position, self.entered + _LENT_UNASKED))
        return [each for each in near if self._is_made(each) and self._attempts[each].way == "aside"]

    def _last_unmade(self, positions: Sequence[int]) -> int | None:
        outside = (each for each in positions if each >= self.entered)
        return max((each for each in outside if not self._is_made(each)), default=None)

    def _is_made(self, position: int) -> bool:
        return position in self._attempts and self._attempts[position].state == "made"

    def _to_borrow(self, position: int) -> list[int]:
        """The earlier extensions that a build needs, directly or not, and that are not in the prefix."""
        reached: set[int] = set()
        pending = [*self._tasks[position].needs, *self._missed_before]
        while pending:
            each = pending.pop()
            if each < position and each not in reached and each not in self._lost:
                reached.add(each)
                pending += self._tasks[each].needs_to_run
                if each >= self.entered:
                    pending += self._tasks[each].needs
        return sorted(each for each in reached if each >= self.entered)

    def _missed(self, position: int, looked_for: Collection[str]) -> set[int]:
        """The earlier extensions that are made, provide one of the names, and were not seen."""
        attempt = self._attempts[position]
        first = self.entered if attempt.way == "reused" else attempt.entered
        missed: set[int] = set()
        for name in looked_for:
            if providers := self._providers.get(name):
                unsure = providers[bisect_left(providers, first) : bisect_left(providers, position)]
                missed.update(each for each in unsure if not self._saw(attempt, each))
        return missed

    def _saw(self, attempt: _Attempt, other: int) -> bool:
        if attempt.way == "reused":
            return self._tasks[other].is_unchanged
        return other < attempt.entered or other in attempt.borrowed

    def _publish(self, position: int, provides: Collection[str]) -> None:
        attempt = self._attempts[position]
        attempt.state, attempt.provides = "made", provides
        for name in provides:
            insort(self._providers[name], position)
        seekers = {each for name in provides for each in self._seekers.get(name, ()) if each > position}
        for seeker in sorted(seekers, reverse=True):  # A discard takes only later ones with it.
            if not self._saw(self._attempts[seeker], position):
                self._learn(seeker, {position})
        self._wake(position)

    def _wake(self, position: int) -> None:
        for each in self._until_made.pop(position, ()):
            self._enqueue(each)

    def _learn(self, position: int, missed: set[int]) -> None:
        """Discard an attempt, and see to it that the next one has what this one missed."""
        if self._attempts[position].way == "reused":
            self._mark_changed(position)
        else:
            self._misses[position] += 1
            if self._misses[position] >= _MOST_MISSES:
                self._earliest[position] = position
        self._missed_before.update(each for each in missed if each >= self.entered)
        self._discard(position)

    def _move_to_prefix(self, position: int) -> None:
        self._tasks[position] = self._tasks[position]._replace(in_place=True)
        heapq.heappush(self._barriers, position)

    def _mark_changed(self, position: int) -> None:
        self._tasks[position] = self._tasks[position]._replace(is_unchanged=False, is_reusable=False)

    def _discard(self, position: int) -> None:
        """Queue an extension again, and with it every one that has borrowed its tree."""
        pending = [(position, self._attempts[position])]
        while pending:
            each, attempt = pending.pop()
            if self._attempts.get(each) is not attempt:
                continue
            if attempt.state in ("running", "stale"):
                attempt.state = "stale"
                continue
            del self._attempts[each]
            self._forget_seeker(each, attempt)
            for name in attempt.provides:
                self._providers[name].remove(each)
            self._enqueue(each)
            pending += attempt.borrowers

    def _forget_seeker(self, position: int, attempt: _Attempt) -> None:
        for name in attempt.looked_for:
            self._seekers[name].remove(position)
            if not self._seekers[name]:
                del self._seekers[name]
        self._names_held -= len(attempt.looked_for)
        attempt.looked_for = ()


def _earliest_turns(tasks: Sequence[Task]) -> list[int]:
    earliest, after_barrier = [], 0
    for position, task in enumerate(tasks):
        earliest.append(position if task.needs_all else after_barrier)
        if task.in_place:
            after_barrier = position + 1
    return earliest
