"""Give Slurm the jobs of a run: at first as many as its limits allow, and the rest as those end."""

import contextlib
import fcntl
from collections.abc import Collection, Iterator
from pathlib import Path

from buildtool.scheduler.slurm.batch import CANCELLED, Batch, BatchJob
from buildtool.scheduler.slurm.client import Slurm
from buildtool.settings.values import Settings


@contextlib.contextmanager
def sole_submitter(folder: Path) -> Iterator[None]:
    """Hold the lock on a run's submissions. Several commands may follow one run, while another cancels it."""
    with open(folder / "lock", "a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        yield


def hand_in(slurm: Slurm, jobs: dict[str, BatchJob], ended: Collection[str] = ()) -> None:
    """Submit jobs until Slurm's limit is reached.

    Each id is stored in `jobs` at once, so the caller has it after an error too.
    """
    for label, job in jobs.items():
        if job.id or label in ended:
            continue
        # Slurm forgets a job soon after its end, and then refuses a dependency on it.
        after = [jobs[parent].id for parent in job.after if parent not in ended]
        if not (id := slurm.submit(job.arguments, after)):
            return
        jobs[label] = job.replace(id=id)


def hand_in_more(settings: Settings, folder: Path, ended: Collection[str]) -> None:
    with sole_submitter(folder):
        if (folder / CANCELLED).exists():
            return
        batch = Batch.read(folder / "batch.json")
        slurm, jobs = Slurm(settings, batch.destination), {job.label: job for job in batch.jobs}
        try:
            hand_in(slurm, jobs, ended)
        finally:
            if tuple(jobs.values()) != batch.jobs:
                batch.replace(jobs=tuple(jobs.values()), destination=slurm.destination).write(folder / "batch.json")
