from buildtool.cli.arguments import Invocation
from buildtool.cli.in_jobs import follow_and_print
from buildtool.cli.requests import reporting_for, wants_a_report
from buildtool.operations.slurm.follow import read_batch
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    folder, batch = read_batch(workspace, "".join(asked.arguments))
    reporting = reporting_for(asked, workspace, batch.submitted.pull_request) if wants_a_report(asked) else None
    return follow_and_print(asked, workspace, folder, batch, reporting)
