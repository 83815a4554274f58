from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.cli.requests import wording
from buildtool.operations.pull_requests.proposing import preview_pull_request
from buildtool.operations.workspace import Workspace
from buildtool.reports.logscan import printable


def run(asked: Invocation, workspace: Workspace) -> int:
    title, body, compared = preview_pull_request(workspace, asked.arguments, wording(asked), asked.terminal)
    if asked.json:
        files = [{"path": path, "nearest": nearest and nearest.name, "diff": diff} for path, nearest, diff in compared]
        print_json({"title": title, "body": body, "files": files})
        return 0
    print(f"{title}\n\n{body}")
    for path, nearest, diff in compared:
        beside = f"beside {nearest.name}" if nearest else "like none that exists"
        print(printable(f"\n{path}, {beside}:\n{diff or 'no difference'}"))
    return 0
