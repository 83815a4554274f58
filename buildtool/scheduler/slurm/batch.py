"""A run that is spread over Slurm jobs. Each job leaves a record in the run's directory, and these are joined."""

from datetime import datetime
from pathlib import Path

from buildtool.base.errors import ExternalError
from buildtool.base.frozen import Frozen
from buildtool.base.json_record import Stored
from buildtool.process.events import Failure, Outcome
from buildtool.reports.logscan import last_lines
from buildtool.reports.record import Entry, Record, make_entry
from buildtool.scheduler.slurm.client import ENDINGS, Destination, Queued

CANCELLED = "cancelled"
"""The file in a run's directory that keeps its remaining jobs from being submitted."""
_SHOWN_OUTPUT = 12


class BatchJob(Frozen):
    id: str
    """Slurm's job id. Empty until the job is submitted."""
    label: str
    """The module that it builds; or the partition or node that it builds everything on."""
    after: tuple[str, ...]
    entries: tuple[Entry, ...]
    """What it is to build."""
    arguments: tuple[str, ...] = ()
    """The arguments for sbatch, without the dependencies."""


class Batch(Stored):
    FORMAT = 1

    jobs: tuple[BatchJob, ...]
    apart: bool
    """Whether each job builds everything on its own partition or node, as with `--on`."""
    submitted: Record
    """The run's record as of its submission, without results."""
    destination: Destination = Destination("", {})


def job_file(folder: Path, label: str, kind: str) -> Path:
    return folder / f"{label.replace('/', '@')}.{kind}"


def lost(job: BatchJob, folder: Path, queued: Queued | None) -> tuple[Entry, ...]:
    """The entries of a job that ended without a record."""
    ending = ENDINGS[queued.state] if queued else "ended without a record, too long ago for Slurm to say why"
    message = f"Slurm job {job.id}{f' on {queued.node}' if queued and queued.node else ''} {ending}"
    if "without a record" in ending and (output := job_file(folder, job.label, "out")).exists():
        message = "\n".join([f"{message}:", *(line.text for line in last_lines(output, _SHOWN_OUTPUT, 0))])
    return failed(job, message)


def failed(job: BatchJob, message: str) -> tuple[Entry, ...]:
    failure = Failure("job", message, ExternalError.status)
    return tuple(
        make_entry(Path(each.path), each.named, Outcome(each.outcome.module, "failed", failure=failure))
        for each in job.entries
    )


def not_run(job: BatchJob, note: str) -> tuple[Entry, ...]:
    return tuple(each.replace(outcome=Outcome(each.outcome.module, "skipped", note=note)) for each in job.entries)


def joined(batch: Batch, results: list[Record], seconds: float) -> Record:
    """Join the jobs' records into one.

    It names the node of the last job that left a record, and each entry names its own.
    """
    began, entries = datetime.fromisoformat(batch.submitted.started_at), []
    for result in results:
        late = max(0, (datetime.fromisoformat(result.started_at) - began).total_seconds())
        for entry in result.entries:
            steps = tuple(step.replace(start=step.start + late) for step in entry.outcome.steps)
            entries.append(
                entry.replace(
                    outcome=entry.outcome.replace(steps=steps), hostname=result.node.hostname if steps else ""
                )
            )
    last = next((each for each in reversed(results) if each.id != batch.submitted.id), batch.submitted)
    return batch.submitted.replace(node=last.node, compiler=last.compiler, entries=tuple(entries), seconds=seconds)
