from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.cli.requests import wording
from buildtool.operations.pull_requests.proposing import update_pull_request
from buildtool.operations.pull_requests.pulling import pr_number
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    number = pr_number(asked.arguments[0])
    pull, commit = update_pull_request(workspace, number, asked.arguments[1:], wording(asked), asked.terminal)
    say(
        f"Pushed {commit[:7]} to pull request {number}."
        if commit
        else f"Pull request {number} has these files already."
    )
    if asked.json:
        print_json({"number": number, "url": pull.url, "commit": commit or None})
    else:
        print(pull.url)
    return 0
