"""Do the work of several extensions at once: each in a forked process, with a job slot and a log of its own."""

import contextlib
import select
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from buildtool.base.errors import Error
from buildtool.base.signals import uninterrupted
from buildtool.pipeline.build_directory import Point
from buildtool.pipeline.pipeline import Pipeline
from buildtool.process.log import Log
from buildtool.process.worker import Ended, Send, Worker

_MOST_AT_ONCE = 256
"""Each process inherits a descriptor for every other, and can wait on none past number 1023."""


class Work(NamedTuple):
    """A function to call in a process of its own, and the file that it logs to."""

    function: Callable[[], Any]
    log: Path


class Done(NamedTuple):
    """How a piece of work ended. It has changed nothing in the pipeline, and has told the user nothing."""

    value: Any = None
    error: Error | None = None
    failed_at: Point | None = None
    events: tuple[object, ...] = ()
    seconds: float = 0


class SideBySide:
    """The running processes. The first has the build's own job slot, and each other one has a slot of the pool."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._pool = pipeline, pipeline.channels.jobserver
        self.most = pipeline.spec.recipe.most_jobs(min(_MOST_AT_ONCE, self._pool.slots))
        self._workers: dict[int, Worker] = {}
        self._taken = 0
        self._supply: contextlib.ExitStack | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            for worker in self._workers.values():
                worker.stop()
            for worker in self._workers.values():
                worker.wait()
        self._workers.clear()
        self._give_back()
        self.leave_pool()

    @property
    def running(self) -> list[int]:
        return list(self._workers)

    def take_slot(self) -> bool:
        """Whether there is a slot for one more process, which must then be started."""
        if not self._supply:
            self._supply = contextlib.ExitStack()
            self._supply.enter_context(self._pool.supplied(self._pipeline.channels.send))
        if not self._workers:
            return True
        if len(self._workers) >= self.most or not self._pool.take():
            return False
        self._taken += 1
        return True

    def start(self, number: int, work: Work) -> None:
        def in_the_child(_: Send) -> Done:
            return _do(self._pipeline, work)

        with uninterrupted():
            self._workers[number] = Worker(in_the_child)

    def collect(self, *, wait: bool = True, wants_slot: bool = False) -> list[tuple[int, Done]]:
        """The work that has ended. With `wait`, it returns once some has, or a slot that is wanted is on offer."""
        numbers = {worker.fileno(): number for number, worker in self._workers.items()}
        watched = select.poll()
        for descriptor in numbers:
            watched.register(descriptor, select.POLLIN)
        if wants_slot and len(numbers) < self.most:
            watched.register(self._pool, select.POLLIN)
        ended = []
        for descriptor, _ in watched.poll(None if wait and numbers else 0):
            if descriptor in numbers:
                message: Ended = self._workers[numbers[descriptor]].receive()
                del self._workers[numbers[descriptor]]
                ended.append((numbers[descriptor], message.value or Done(error=message.error)))
        self._give_back()
        return ended

    def in_order(self, works: Sequence[Work]) -> Iterator[Done]:
        """Do all the work, and yield the results in its order."""
        results: dict[int, Done] = {}
        started = 0
        for number in range(len(works)):
            while number not in results:
                while started < len(works) and self.take_slot():
                    self.start(started, works[started])
                    started += 1
                results.update(self.collect(wants_slot=started < len(works)))
            yield results.pop(number)

    def leave_pool(self) -> None:
        """Stop asking for slots while nothing runs, so that a command of this process can wait for a fair share."""
        if self._supply:
            self._supply.close()
            self._supply = None

    def _give_back(self) -> None:
        """A slot goes back even if more work is ready, since another package may need it more."""
        if spare := self._taken - max(0, len(self._workers) - 1):
            self._pool.give_back(spare)
            self._taken -= spare


def timed(function: Callable[[], Any]) -> Done:
    """Call a function in this process."""
    began = time.monotonic()
    try:
        return Done(function(), seconds=time.monotonic() - began)
    except Error as error:
        return Done(error=error, seconds=time.monotonic() - began)


def _do(pipeline: Pipeline, work: Work) -> Done:
    """This runs in the forked process, so it changes only that process's copy of the pipeline."""
    events: list[object] = []
    log = Log(work.log, pipeline.channels.log.secrets)
    pipeline.channels = pipeline.channels._replace(log=log, held_events=events)
    pipeline.checkpoints.keep_in_memory()
    done = timed(work.function)
    return done._replace(failed_at=pipeline.checkpoints.failed_at, events=tuple(events))
