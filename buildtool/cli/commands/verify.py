from buildtool.base.errors import BuildError
from buildtool.cli.context import Context
from buildtool.cli.lookup import named_installs
from buildtool.cli.output import print_json
from buildtool.operations.verify import verify
from buildtool.plan.graph import InstallGraph
from buildtool.reports.logscan import printable

_SHOWN = 20


def run(context: Context) -> int:
    installs, results, status = InstallGraph(context.layout), [], 0
    for module in named_installs(context) if context.arguments else installs.all:
        verdict, is_sound, found = verify(installs, module)
        status = status if is_sound else BuildError.status
        results.append({"module": module, "verdict": verdict, "files": dict(found)})
        if not context.json:
            lines = [f"{how}: {path}" for path, how in found[:_SHOWN]]
            if len(found) > _SHOWN:
                lines.append(f"and {len(found) - _SHOWN} more")
            print(printable("\n  ".join([f"{module}: {verdict}", *lines])))
    if context.json:
        print_json({"packages": results})
    return status
