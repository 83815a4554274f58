from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json
from buildtool.operations.records import list_records
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    runs = [
        {
            "id": record.id,
            "hostname": record.node.hostname,
            "goal": record.goal,
            "result": "failed" if record.status else "succeeded",
            "pull_request": f"PR {record.pull_request.number}" if record.pull_request else "",
            "modules": " ".join(entry.outcome.module for entry in record.entries if entry.named),
        }
        for record in list_records(workspace, asked.terminal)
    ]
    if asked.json:
        print_json({"runs": runs})
    else:
        print_columns(list(each.values()) for each in runs)
    return 0
