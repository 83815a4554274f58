from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.operations.doctor import examine
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    results = examine(workspace)
    if asked.json:
        print_json({"checks": [each._asdict() for each in results]})
    else:
        for check, serious, findings in results:
            verdict = "ok" if not findings else "problem" if serious else "note"
            print("\n         ".join([f"{verdict:8} {check}", *findings]))
    return UsageError.status if any(each.serious and each.findings for each in results) else 0
