"""Which package starts next. This is the pure core of the scheduler: it knows no process and no clock."""

import heapq
from collections.abc import Iterable, Mapping


class Schedule:
    def __init__(self, needs: Mapping[str, Iterable[str]], seconds: Mapping[str, float]) -> None:
        """`needs` lists dependencies first. A package can start once it is `offer`ed and all it needs has succeeded."""
        self._blockers = {name: {need for need in each if need in needs} for name, each in needs.items()}
        self._dependents: dict[str, list[str]] = {name: [] for name in needs}
        for name, blockers in self._blockers.items():
            for blocker in blockers:
                self._dependents[blocker].append(name)
        self._path: dict[str, float] = {}
        for name in reversed(self._blockers):
            self._path[name] = seconds[name] + max((self._path[each] for each in self._dependents[name]), default=0)
        self._offered: set[str] = set()
        self._stopped: set[str] = set()
        self._ready: list[tuple[float, str]] = []

    def by_urgency(self) -> list[str]:
        """Longest remaining path first."""
        return sorted(self._path, key=self.urgency, reverse=True)

    def urgency(self, name: str) -> float:
        return self._path[name]

    @property
    def ready(self) -> int:
        return len(self._ready)

    def offer(self, name: str) -> None:
        self._offered.add(name)
        self._promote(name)

    def take(self) -> str:
        return heapq.heappop(self._ready)[1]

    def succeed(self, name: str) -> None:
        for dependent in self._dependents[name]:
            self._blockers[dependent].discard(name)
            self._promote(dependent)

    def fail(self, name: str) -> list[str]:
        """The packages that now can never start, and were not known not to."""
        stopped = [name]
        self._stopped.add(name)
        for each in stopped:
            fresh = [dependent for dependent in self._dependents[each] if dependent not in self._stopped]
            self._stopped.update(fresh)
            stopped += fresh
        return stopped[1:]

    def _promote(self, name: str) -> None:
        if name in self._offered and not self._blockers[name]:
            self._offered.remove(name)
            heapq.heappush(self._ready, (-self._path[name], name))
