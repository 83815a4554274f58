from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.cli.requests import wording
from buildtool.operations.pull_requests.proposing import open_pull_request
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    pull, title, files, is_new = open_pull_request(workspace, asked.arguments, wording(asked), asked.terminal)
    say("\n  ".join([f"{'Opened' if is_new else 'Open already:'} pull request {pull.number}: {title}", *files]))
    if asked.json:
        print_json({"number": pull.number, "url": pull.url, "title": title, "files": files, "new": is_new})
    else:
        print(pull.url)
    return 0
