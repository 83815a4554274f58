from buildtool.base.wording import counted
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.operations.slurm.follow import cancel, read_batch
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    folder, _ = read_batch(workspace, "".join(asked.arguments))
    ids, had_more = cancel(workspace, folder)
    if asked.json:
        print_json({"run": folder.name, "cancelled": ids})
    else:
        print(f"cancelled {counted(len(ids), 'job')}")
        if had_more:
            print("the rest will not be submitted")
    return 0
