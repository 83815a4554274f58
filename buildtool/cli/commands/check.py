from functools import partial

from buildtool.base.errors import UsageError
from buildtool.base.wording import counted
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.cli.parallel import in_order
from buildtool.cli.requests import install_request
from buildtool.operations.stages import locate, with_pull_request
from buildtool.operations.workspace import Workspace
from buildtool.plan.checks.lint import Finding, lint


def run(asked: Invocation, workspace: Workspace) -> int:
    workspace, request = with_pull_request(workspace, install_request(asked), asked.terminal)
    queries = request.recipes
    found = in_order(partial(_findings, asked, workspace), queries, workspace.settings.parallel)
    findings = [(query, finding) for query, each in zip(queries, found, strict=True) for finding in each]
    if asked.json:
        print_json(
            {"findings": [{"file": query, "rule": each.rule, "message": each.message} for query, each in findings]}
        )
    else:
        for _, finding in findings:
            first, newline, rest = finding.message.partition("\n")
            print(f"{first} [{finding.rule}]{newline}{rest}", flush=True)
        say(f"{counted(len(findings), 'finding')} in {counted(len(queries), 'recipe')}")
    return UsageError.status if findings else 0


def _findings(asked: Invocation, workspace: Workspace, query: str) -> list[Finding]:
    try:
        return list(
            lint(
                workspace.catalog.read(locate(workspace, query, asked.terminal), keep=False),
                workspace.catalog.collections,
            )
        )
    except UsageError as error:
        return [Finding("readable", str(error), blocks=True)]
