from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.operations.lookup import exactly_named
from buildtool.operations.uninstall import UninstallRequest, to_remove, uninstall
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph


def run(asked: Invocation, workspace: Workspace) -> int:
    options = asked.options
    if not (asked.arguments or "unused" in options):
        raise UsageError("usage: bt uninstall PACKAGE..., or bt uninstall --unused")
    modules = [exactly_named(workspace, query) for query in asked.arguments]
    request = UninstallRequest(modules, dependents="dependents" in options, unused="unused" in options)
    if "dry-run" in options:
        return _show(asked, to_remove(InstallGraph(workspace.layout), request))
    removed = []
    for module, kept in uninstall(workspace, request, asked.terminal):
        removed.append({"module": module, "kept": kept[0] if kept else None})
        if not asked.json:
            stay = f"; files that bt did not install stay in {' and '.join(map(str, kept))}" if kept else ""
            print(f"removed {module}{stay}")
    if asked.json:
        print_json({"removed": removed})
    elif not removed:
        say("nothing is unused")
    return 0


def _show(asked: Invocation, modules: list[str]) -> int:
    if asked.json:
        print_json({"removed": [], "would_remove": modules})
    elif modules:
        print("\n".join(f"would remove {module}" for module in modules))
    else:
        say("nothing is unused")
    return 0
