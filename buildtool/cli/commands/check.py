from functools import partial

from buildtool.base.errors import UsageError
from buildtool.base.wording import counted
from buildtool.cli.context import Context
from buildtool.cli.lookup import locate, queries_of
from buildtool.cli.output import print_json, say
from buildtool.cli.parallel import in_order
from buildtool.plan.checks.lint import Finding, lint


def run(context: Context) -> int:
    queries = queries_of(context)
    found = in_order(partial(_findings, context), queries, context.settings.parallel)
    findings = [(query, finding) for query, each in zip(queries, found, strict=True) for finding in each]
    if context.json:
        print_json(
            {"findings": [{"file": query, "rule": each.rule, "message": each.message} for query, each in findings]}
        )
    else:
        for _, finding in findings:
            first, newline, rest = finding.message.partition("\n")
            print(f"{first} [{finding.rule}]{newline}{rest}", flush=True)
        say(f"{counted(len(findings), 'finding')} in {counted(len(queries), 'recipe')}")
    return UsageError.status if findings else 0


def _findings(context: Context, query: str) -> list[Finding]:
    try:
        return list(lint(context.catalog.read(locate(context, query), keep=False), context.catalog.collections))
    except UsageError as error:
        return [Finding("readable", str(error), blocks=True)]
