from buildtool.base.errors import BuildError
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.operations.lookup import named_installs
from buildtool.operations.verify import verify
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.reports.logscan import printable

_SHOWN = 20


def run(asked: Invocation, workspace: Workspace) -> int:
    installs, results, status = InstallGraph(workspace.layout), [], 0
    for module in named_installs(workspace, asked.arguments) if asked.arguments else installs.all:
        verdict, is_sound, found = verify(installs, module)
        status = status if is_sound else BuildError.status
        results.append({"module": module, "verdict": verdict, "files": dict(found)})
        if not asked.json:
            lines = [f"{how}: {path}" for path, how in found[:_SHOWN]]
            if len(found) > _SHOWN:
                lines.append(f"and {len(found) - _SHOWN} more")
            print(printable("\n  ".join([f"{module}: {verdict}", *lines])))
    if asked.json:
        print_json({"packages": results})
    return status
