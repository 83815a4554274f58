"""What a Slurm job does: it reads its request from a file, plans again on its own node, and installs."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Stored
from buildtool.operations.observer import Observer
from buildtool.operations.planning import plan
from buildtool.operations.request import InstallRequest
from buildtool.operations.running import execute, new_run
from buildtool.operations.stages import read_stage
from buildtool.operations.workspace import Workspace
from buildtool.plan.plan import Package
from buildtool.process.events import Event, Failure, Outcome, StepStarted
from buildtool.reports.record import Record
from buildtool.reports.recorder import record_run
from buildtool.scheduler.executor import Watcher


class JobOrder(Stored):
    FORMAT = 1

    settings: dict[str, str]
    """The job's settings in full, so that it does not depend on variables or files that its node lacks."""
    request: InstallRequest
    only: str
    """The one package of the plan that this job builds; empty for all."""
    pull_request: str = ""


def run_job(workspace: Workspace, order: JobOrder, path: Path, observer: Observer) -> Record:
    """Carry out an order.

    The job's progress and record go into files beside the order at `path`, where `bt jobs` reads them.
    """
    workspace = workspace.replace(settings=workspace.settings.replace(pull_request=order.pull_request))
    stage = read_stage(workspace, order.request, observer)
    planned = plan(stage).only(order.only) if order.only else plan(stage)
    if planned.problems:
        unbuilt = {name: each for name, each in planned.packages.items() if each.problems or each.action != "none"}
        outcomes = {name: _refused(each) for name, each in unbuilt.items()}
        record = record_run(new_run(stage, planned, "install"), outcomes, datetime.now(UTC), None)
    else:
        record = execute(stage, planned, "install", _WithStepFile(observer, path.with_suffix(".step")))
    record.write(path.with_suffix(".json"))
    return record


class _WithStepFile(Observer):
    """An observer that forwards to another, and writes the name of the current step to a file."""

    def __init__(self, observer: Observer, path: Path) -> None:
        self._observer, self._path = observer, path

    def say(self, message: str) -> None:
        self._observer.say(message)

    @contextlib.contextmanager
    def watch(self, total: int) -> Iterator[Watcher]:
        with self._observer.watch(total) as self._watcher:
            yield self

    def notify(self, module: str, event: Event) -> None:
        if isinstance(event, StepStarted):
            self._path.write_text(event.step)
        self._watcher.notify(module, event)

    def tick(self) -> None:
        self._watcher.tick()


def _refused(package: Package) -> Outcome:
    if not package.problems:
        return Outcome(package.module, "skipped", note="the plan cannot be built on this node")
    message = "\n".join(problem.message for problem in package.problems)
    return Outcome(package.module, "failed", failure=Failure("plan", message, UsageError.status))
