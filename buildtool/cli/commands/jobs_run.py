from pathlib import Path

from buildtool.cli.arguments import Invocation
from buildtool.cli.display.summary import print_summary
from buildtool.operations.slurm.job import JobOrder, run_job
from buildtool.operations.workspace import Workspace
from buildtool.settings.reading import read_settings


def run(asked: Invocation, workspace: Workspace) -> int:
    order = JobOrder.read(path := Path(asked.arguments[0]))
    workspace = workspace.replace(settings=read_settings(order.settings, workspace.settings.environ))
    workspace.make_ready(asked.terminal)
    record = run_job(workspace, order, path, asked.terminal)
    print_summary(asked, workspace, record)
    return record.status
