from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.cli.requests import reporting_for
from buildtool.operations.records import read_record
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    record = read_record(workspace, "".join(asked.arguments))
    reporting = reporting_for(asked, workspace, record.pull_request)
    reporting.dump(record)
    sent = reporting.upload(record)
    if asked.json:
        print_json(sent)
    return 0
