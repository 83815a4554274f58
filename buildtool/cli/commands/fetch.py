from buildtool.cli.arguments import Invocation
from buildtool.cli.display.summary import print_summary
from buildtool.cli.requests import stages_of
from buildtool.operations.fetch import fetch
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    status = 0
    for record in fetch(stages_of(asked, workspace), asked.terminal):
        print_summary(asked, workspace, record)
        status = max(status, record.status)
    return status
