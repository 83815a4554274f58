"""Follow a run's Slurm jobs to their end, see how they stand, or cancel them."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import ExternalError, Interrupted, UsageError
from buildtool.operations.observer import Observer
from buildtool.operations.running import save
from buildtool.operations.workspace import Workspace
from buildtool.process.events import Outcome, StepStarted
from buildtool.reports.record import Record
from buildtool.scheduler.executor import Watcher
from buildtool.scheduler.slurm.batch import CANCELLED, Batch, BatchJob, failed, job_file, joined, lost, not_run
from buildtool.scheduler.slurm.client import ENDINGS, Queued, Slurm
from buildtool.scheduler.slurm.handing_in import hand_in_more, sole_submitter
from buildtool.settings.values import Settings

_TICK_SECONDS = 0.5
_QUERY_SECONDS = (2, 30)
"""The shortest and longest time between queries to Slurm.

Results come as files, so Slurm is asked only to learn of jobs that die without one.
"""
_PATIENCE_SECONDS = 600
"""How long to keep trying a Slurm controller that does not answer."""
_NFS_SECONDS = 60
"""How long a file that another node has written may take to show."""


def read_batch(workspace: Workspace, wanted: str) -> tuple[Path, Batch]:
    """The last run whose id starts as `wanted` does, and its folder."""
    top = workspace.settings.runs / "jobs"
    if not (paths := sorted(path for path in top.glob("*/batch.json") if path.parent.name.startswith(wanted))):
        raise UsageError(f"there is no run {f'{wanted} ' if wanted else ''}with Slurm jobs in {top}")
    return paths[-1].parent, Batch.read(paths[-1])


class Follower:
    def __init__(self, folder: Path, batch: Batch) -> None:
        self._folder, self._batch = folder, batch
        self._steps: dict[str, str] = {}
        self._ended_at: dict[str, float] = {}
        self.results: dict[str, Record] = {}

    @property
    def has_unsubmitted(self) -> bool:
        return any(not job.id and job.label not in self.results for job in self._batch.jobs)

    def ask(self, settings: Settings) -> dict[str, Queued]:
        """Query Slurm's queue.

        The job ids are read first, so that a job submitted after the query does not count as lost.
        """
        if self.has_unsubmitted:
            self._batch = Batch.read(self._folder / "batch.json")
        return Slurm(settings, self._batch.destination).queue()

    def look(self, queue: dict[str, Queued] | None, progress: Watcher | None = None) -> None:
        """Take in the jobs' results. `queue` is what Slurm has just said, if it was asked."""
        there = set(os.listdir(self._folder))
        for job in self._batch.jobs:
            if job.label in self.results:
                continue
            if result := self._result(job, there, queue):
                self.results[job.label] = result
                if progress:
                    progress.notify(job.label, self._outcome(job, result))
            elif progress and (path := job_file(self._folder, job.label, "step")).name in there:
                step = path.read_text()
                if step and step != self._steps.get(job.label):
                    self._steps[job.label] = step
                    progress.notify(job.label, StepStarted(step))

    def _result(self, job: BatchJob, there: set[str], queue: dict[str, Queued] | None) -> Record | None:
        for kind in ("json", "lost"):
            if (path := job_file(self._folder, job.label, kind)).name in there:
                return Record.read(path)
        unbuilt = [label for label in job.after if label in self.results and not _succeeded(self.results[label])]
        if unbuilt:
            return self._batch.submitted.replace(entries=not_run(job, f"it needs {unbuilt[0]}, which was not built"))
        if not job.id:
            entries = failed(job, "its job was cancelled before it was submitted")
            return self._batch.submitted.replace(entries=entries) if CANCELLED in there else None
        if queue is None or ((queued := queue.get(job.id)) and queued.state not in ENDINGS):
            return None
        if queued and queued.reason.startswith("Dependency") and any(label not in self.results for label in job.after):
            return None
        if queued and queued.state in ("COMPLETED", "FAILED"):
            since = time.monotonic() - self._ended_at.setdefault(job.label, time.monotonic())
            if since < _NFS_SECONDS:
                return None
        (result := self._batch.submitted.replace(entries=lost(job, self._folder, queued))).write(path)  # Slurm forgets.
        return result

    def _outcome(self, job: BatchJob, result: Record) -> Outcome:
        if [entry.outcome.module for entry in result.entries] == [job.label]:
            return result.entries[0].outcome
        steps = tuple(step for entry in result.entries for step in entry.outcome.steps)
        return Outcome(job.label, "built" if _succeeded(result) else "failed", steps)


def _succeeded(result: Record) -> bool:
    return all(entry.outcome.result not in ("failed", "skipped") for entry in result.entries)


class Followed(NamedTuple):
    records: dict[str, Record]
    """The run's record, under the label ''. With `--on`, each job's record is under the job's label instead."""
    lost: set[str]
    """The labels whose jobs left no record of their nodes."""


def follow(workspace: Workspace, folder: Path, batch: Batch, observer: Observer) -> Followed:
    follower = Follower(folder, batch)
    try:
        with observer.watch(len(batch.jobs)) as progress:
            _wait(workspace.settings, folder, follower, len(batch.jobs), progress)
    except Interrupted:
        observer.say(f"The jobs go on. Cancel them with: bt jobs cancel {folder.name}")
        if follower.has_unsubmitted:
            observer.say(f"Those that Slurm has not yet taken are submitted only by: bt jobs follow {folder.name}")
        raise
    results = [follower.results[job.label] for job in batch.jobs]
    if batch.apart:
        records = {job.label: _of_one_node(batch, job, result) for job, result in zip(batch.jobs, results, strict=True)}
    else:
        ends = [datetime.fromisoformat(each.started_at).timestamp() + each.seconds for each in results]
        seconds = max(ends) - datetime.fromisoformat(batch.submitted.started_at).timestamp()
        records = {"": joined(batch, results, round(seconds, 2))}
    for record in records.values():
        save(workspace, record, observer)
    return Followed(records, {label for label in records if label and follower.results[label].id == batch.submitted.id})


class JobState(NamedTuple):
    job: str
    label: str
    state: str
    detail: str


def job_states(workspace: Workspace, folder: Path, batch: Batch) -> Iterator[JobState]:
    follower, queue = Follower(folder, batch), Slurm(workspace.settings, batch.destination).queue()
    follower.look(queue)
    for job in batch.jobs:
        if result := follower.results.get(job.label):
            outcomes = [entry.outcome for entry in result.entries]
            if failures := [outcome.failure for outcome in outcomes if outcome.failure]:
                yield JobState(job.id, job.label, "failed", failures[0].message.partition("\n")[0])
            else:
                yield JobState(
                    job.id, job.label, ",".join(dict.fromkeys(each.result for each in outcomes)) or "present", ""
                )
        elif not job.id:
            detail = f"over Slurm's submit limit; it is submitted by: bt jobs follow {folder.name}"
            yield JobState(job.id, job.label, "unsubmitted", detail)
        else:
            yield JobState(job.id, job.label, queue[job.id].state.lower(), queue[job.id].node or queue[job.id].reason)


def cancel(workspace: Workspace, folder: Path) -> tuple[list[str], bool]:
    """Cancel a run's jobs. Returns their ids, and whether others were yet to be submitted."""
    with sole_submitter(folder):
        (folder / CANCELLED).touch()
    batch = Batch.read(folder / "batch.json")  # Only now is it final.
    slurm = Slurm(workspace.settings, batch.destination)
    slurm.cancel(ids := slurm.unfinished(folder.name))
    return ids, not all(job.id for job in batch.jobs)


def _wait(settings: Settings, folder: Path, follower: Follower, total: int, progress: Watcher) -> None:
    began = answered = next_query = time.monotonic()
    while True:
        queue, now = None, time.monotonic()
        if now >= next_query:
            next_query = now + min(max(_QUERY_SECONDS[0], (now - began) / 10), _QUERY_SECONDS[1])
            try:
                queue, answered = follower.ask(settings), now
            except ExternalError as error:
                if now - answered > _PATIENCE_SECONDS:
                    raise ExternalError(f"{error}\nThe jobs may be going on; see: bt jobs") from None
        follower.look(queue, progress)
        if len(follower.results) == total:
            return
        if queue is not None and follower.has_unsubmitted:
            try:
                hand_in_more(settings, folder, follower.results)
            except ExternalError as error:
                advice = f"The jobs that were submitted go on. Submit the rest with: bt jobs follow {folder.name}"
                raise ExternalError(f"{error}\n{advice}") from None
        progress.tick()
        time.sleep(_TICK_SECONDS)


def _of_one_node(batch: Batch, job: BatchJob, result: Record) -> Record:
    private = batch.submitted.private | result.private
    return result.replace(
        id=f"{batch.submitted.id}-{job.label}", pull_request=batch.submitted.pull_request, private=private
    )
