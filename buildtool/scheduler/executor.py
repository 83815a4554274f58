"""One event loop that fetches and builds a plan's packages side by side, from one pool of job slots."""

import contextlib
import selectors
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from buildtool.base.errors import Error
from buildtool.base.files import remove_tree
from buildtool.base.signals import uninterrupted
from buildtool.base.traversal import nearest_among
from buildtool.binary_cache.entries import Cached
from buildtool.build.steps import Step
from buildtool.install.build_directory import build_directory
from buildtool.install.fetch_task import gather
from buildtool.install.job import Job
from buildtool.install.jobs.install import install
from buildtool.install.jobs.test import test
from buildtool.install.locking import WaitedForLock
from buildtool.install.run import Run
from buildtool.pipeline.build_directory import occupied
from buildtool.plan.plan import Package
from buildtool.process.command import LoggedError
from buildtool.process.events import (
    Confined,
    Event,
    ExtensionOutcome,
    Failure,
    Outcome,
    Paused,
    Result,
    StepStarted,
    StepTiming,
    Trial,
    UsedSource,
    Waiting,
    Wanting,
)
from buildtool.process.log import Log
from buildtool.process.worker import Ended, Send, Worker
from buildtool.scheduler.aftermath import previous_install_now
from buildtool.scheduler.group import Group
from buildtool.scheduler.pool import GLANCE_SECONDS, Pool
from buildtool.scheduler.schedule import Schedule
from buildtool.sources.fetch import Fetched
from buildtool.store.fingerprint import Fingerprint

_FETCHES_AT_ONCE = 4
_MOST_BUILDS = 300
"""The most builds at once. Each has three descriptors here, and make can wait on none past number 1023."""
_UNKNOWN_SECONDS = 60
_TICK_SECONDS = 0.1


class Watcher(Protocol):
    def notify(self, module: str, event: Event) -> None: ...

    def tick(self) -> None: ...


class _QueueAgain:
    """A worker's result after it gave up its slot to wait for a lock."""


@dataclass
class _Task:
    package: Package
    sources: list[Fetched] = field(default_factory=list)
    steps: list[StepTiming] = field(default_factory=list)
    cached: Cached | None = None
    trials: list[Trial] = field(default_factory=list)
    extensions: list[ExtensionOutcome] = field(default_factory=list)
    step: tuple[StepStarted, float] | None = None
    worker: Worker | None = None
    building: bool = False
    sandbox: str = ""


class Executor:
    def __init__(self, run: Run, watcher: Watcher) -> None:
        self._run = run
        self._watcher = watcher
        self._tasks = {package.module: _Task(package) for package in run.todo}
        edges = run.plan.built_on if run.goal == "install" else lambda module: ()
        self._schedule = Schedule(
            nearest_among(list(self._tasks), edges),
            {module: _expected_seconds(task.package) for module, task in self._tasks.items()},
        )
        self._group = Group(run) if run.goal == "install" and run.plan.together else None
        self._to_fetch = deque(self._schedule.by_urgency())
        self._fetching: set[str] = set()
        self._stopping = False
        self._began = time.monotonic()
        self._pool = Pool(run.settings.parallel)
        self._selector = selectors.PollSelector()
        self._selector.register(self._pool, selectors.EVENT_READ)
        self.outcomes: dict[str, Outcome] = {}

    def execute(self) -> None:
        held = contextlib.ExitStack()
        try:
            if self._group:
                held.enter_context(self._group.lock(self._watcher.notify))
            if self._run.layout.throwaway:
                self._run.layout.throwaway_root.mkdir(mode=0o700, parents=True)
                held.enter_context(occupied(self._run.layout.throwaway_root))
            while self._start_what_can():
                self._listen()
                self._watcher.tick()
            for module in self._tasks.keys() - self.outcomes.keys():
                self._finish(
                    module, "skipped", note="not started after the failure; --keep-going builds what still can be"
                )
        finally:
            with uninterrupted():
                workers = [task.worker for task in self._tasks.values() if task.worker]
                for worker in workers:
                    worker.stop()
                for worker in workers:
                    worker.wait()
                with held:
                    if self._group:
                        self.outcomes |= self._group.settle(self.outcomes, self._watcher.notify)
                remove_tree(self._run.layout.throwaway_root)
            self._pool.close()

    def _start_what_can(self) -> bool:
        while not self._stopping and self._to_fetch and len(self._fetching) < _FETCHES_AT_ONCE:
            if (module := self._to_fetch.popleft()) not in self.outcomes:
                self._start_fetch(module)
        self._pool.collect(time.monotonic())
        # A package that can start comes before one more job of another: its first steps are serial, and long.
        while not self._stopping and self._schedule.ready and self._pool.free > 0 and self._pool.builds < _MOST_BUILDS:
            self._start_build(self._schedule.take())
        return len(self._selector.get_map()) > 1

    def _listen(self) -> None:
        may_start = not self._stopping and self._pool.builds < _MOST_BUILDS
        has_offers = self._pool.lend(time.monotonic(), self._schedule.ready if may_start else 0)
        for key, _ in self._selector.select(GLANCE_SECONDS if has_offers else _TICK_SECONDS):
            if key.data:
                self._hear(key.data, key.fd)

    def _start_fetch(self, module: str) -> None:
        package = self._tasks[module].package
        wanted = self._run.goal == "fetch" or (self._run.goal == "install" and package.action == "build")
        if wanted and (self._run.cache_keys(package) or any(part.files for part in package.parts)):
            self._fetching.add(module)
            self._fork(module, partial(gather, self._run, package))
        else:
            self._fetched(module, [])

    def _start_build(self, module: str) -> None:
        self._tasks[module].building = True
        self._pool.connect(module, self._schedule.urgency(module))
        # The fingerprints are worked out here, once, and not again in each worker.
        self._fork(module, partial(self._work_on, module, self._run.fingerprints.get(module)))

    def _work_on(self, module: str, fingerprint: Fingerprint | None, send: Send) -> Result | _QueueAgain:
        """This runs in the package's worker."""
        run, task = self._run, self._tasks[module]
        group = self._group.id if self._group and module in run.plan.together else ""
        log = Log(run.log(module), run.secrets)
        job = Job(run, module, fingerprint, group, send, log, self._pool.jobserver(module))
        try:
            return test(job) if run.goal == "test" else install(job, task.sources, task.cached)
        except WaitedForLock:
            return _QueueAgain()
        except Error as error:
            with contextlib.suppress(OSError):
                log.say(f"failed: {error}")
            raise
        finally:
            if not log.offset:
                log.path.unlink()

    def _fork(self, module: str, work: Callable[[Send], object]) -> None:
        with uninterrupted():
            worker = self._tasks[module].worker = Worker(work)
        self._selector.register(worker.fileno(), selectors.EVENT_READ, module)

    def _hear(self, module: str, descriptor: int) -> None:
        task = self._tasks[module]
        assert task.worker
        message = task.worker.receive()
        if isinstance(message, Ended):
            self._selector.unregister(descriptor)
            task.worker = None
            self._ended(module, message)
            return
        if isinstance(message, Wanting):
            self._pool.note(module, message, time.monotonic())
            return
        if isinstance(message, Confined):
            task.sandbox = message.sandbox
            return
        if isinstance(message, StepStarted):
            self._end_step(task)
            task.step = message, time.monotonic()
        elif isinstance(message, Trial):
            task.trials.append(message)
        elif isinstance(message, ExtensionOutcome):
            task.extensions.append(message)
        elif isinstance(message, Waiting):
            self._pool.disconnect(module)
        self._watcher.notify(module, message)

    def _ended(self, module: str, ended: Ended) -> None:
        task = self._tasks[module]
        step = str(task.step[0].step if task.step else Step.PREPARE)
        self._end_step(task)
        self._fetching.discard(module)
        self._pool.disconnect(module)
        if module in self.outcomes:  # It was skipped while its sources were on their way.
            return
        if ended.error:
            self._fail(module, step, ended.error)
        elif not task.building:
            self._fetched(module, ended.value)
        elif isinstance(ended.value, _QueueAgain):
            self._schedule.offer(module)
        else:
            note = "another run installed it meanwhile" if ended.value == "present" else ""
            self._finish(module, ended.value, note=note)
            self._schedule.succeed(module)

    def _fetched(self, module: str, found: list[Fetched] | Cached) -> None:
        if isinstance(found, Cached):
            self._tasks[module].cached = found
        else:
            self._tasks[module].sources = found
        if self._run.goal == "fetch":
            self._finish(module, "fetched")
        else:
            self._watcher.notify(module, Paused())
            self._schedule.offer(module)

    def _fail(self, module: str, step: str, error: Error) -> None:
        where = (error.offset, error.exit_code) if isinstance(error, LoggedError) else (-1, 0)
        failure = Failure(step, self._run.secrets.mask(str(error)), error.status, *where)
        package = self._tasks[module].package
        replacing = self._run.goal == "install" and not self._group
        self._finish(module, "failed", failure, previous_install_now(self._run.layout, package) if replacing else "")
        for dependent in self._schedule.fail(module):
            if dependent not in self.outcomes:
                self._finish(dependent, "skipped", note=f"it needs {module}, which failed")
        self._stopping |= not self._run.keep_going

    def _finish(self, module: str, result: Result, failure: Failure | None = None, note: str = "") -> None:
        task, log = self._tasks[module], self._run.log(module)
        work = build_directory(self._run.settings, self._run.layout, module)
        self.outcomes[module] = Outcome(
            module=module,
            result=result,
            steps=tuple(task.steps),
            sources=tuple(UsedSource(each.filename, each.sha256, each.origin) for each in task.sources),
            log=str(log) if task.building and log.exists() else "",
            build_dir=str(work) if failure and task.building and self._run.goal == "install" and work.exists() else "",
            failure=failure,
            note=note,
            throwaway=task.package.throwaway,
            trials=tuple(task.trials),
            sandbox=task.sandbox,
            extensions=tuple(task.extensions),
        )
        self._watcher.notify(module, self.outcomes[module])

    def _end_step(self, task: _Task) -> None:
        if task.step:
            (name, offset), start = task.step
            since_run_began, seconds = round(start - self._began, 2), round(time.monotonic() - start, 2)
            task.steps.append(StepTiming(str(name), since_run_began, seconds, offset))
            task.step = None


def _expected_seconds(package: Package) -> float:
    if package.action != "build":
        return 0
    return package.install.receipt.seconds if package.install and package.install.receipt else _UNKNOWN_SECONDS
