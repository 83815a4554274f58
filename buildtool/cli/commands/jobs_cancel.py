from buildtool.base.wording import counted
from buildtool.cli.context import Context
from buildtool.cli.output import print_json
from buildtool.cli.slurm.following import read_batch
from buildtool.scheduler.slurm.batch import CANCELLED, Batch
from buildtool.scheduler.slurm.client import Slurm
from buildtool.scheduler.slurm.handing_in import sole_submitter


def run(context: Context) -> int:
    folder, _ = read_batch(context)
    with sole_submitter(folder):
        (folder / CANCELLED).touch()
    batch = Batch.read(folder / "batch.json")  # Only now is it final.
    slurm = Slurm(context.settings, batch.destination)
    ids = slurm.unfinished(folder.name)
    slurm.cancel(ids)
    if context.json:
        print_json({"run": folder.name, "cancelled": ids})
    else:
        print(f"cancelled {counted(len(ids), 'job')}")
        if not all(job.id for job in batch.jobs):
            print("the rest will not be submitted")
    return 0
