from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json
from buildtool.operations.slurm.follow import job_states, read_batch
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    folder, batch = read_batch(workspace, "".join(asked.arguments))
    rows = list(job_states(workspace, folder, batch))
    if asked.json:
        print_json({"run": folder.name, "jobs": [row._asdict() for row in rows]})
    else:
        print_columns(rows)
    return 0
