from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json
from buildtool.cli.slurm.following import Follower, read_batch
from buildtool.scheduler.slurm.client import Slurm


def run(context: Context) -> int:
    folder, batch = read_batch(context)
    follower, queue = Follower(folder, batch), Slurm(context.settings, batch.destination).queue()
    follower.look(queue)
    rows = []
    for job in batch.jobs:
        if result := follower.results.get(job.label):
            failures = [entry.outcome.failure for entry in result.entries if entry.outcome.failure]
            state = (
                "failed" if failures else ",".join({entry.outcome.result: 0 for entry in result.entries}) or "present"
            )
            detail = failures[0].message.partition("\n")[0] if failures else ""
        elif not job.id:
            state, detail = (
                "unsubmitted",
                f"over Slurm's submit limit; it is submitted by: bt jobs follow {folder.name}",
            )
        else:
            state, detail = queue[job.id].state.lower(), queue[job.id].node or queue[job.id].reason
        rows.append({"job": job.id, "label": job.label, "state": state, "detail": detail})
    if context.json:
        print_json({"run": folder.name, "jobs": rows})
    else:
        print_columns(list(row.values()) for row in rows)
    return 0
