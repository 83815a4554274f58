from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.lookup import exactly_named
from buildtool.cli.output import print_json, say
from buildtool.operations.uninstall import UninstallRequest, to_remove, uninstall
from buildtool.plan.graph import InstallGraph


def run(context: Context) -> int:
    options = context.options
    if not (context.arguments or "unused" in options):
        raise UsageError("usage: bt uninstall PACKAGE..., or bt uninstall --unused")
    modules = [exactly_named(context, query) for query in context.arguments]
    request = UninstallRequest(modules, dependents="dependents" in options, unused="unused" in options)
    if "dry-run" in options:
        return _show(context, to_remove(InstallGraph(context.layout), request))
    removed = []
    for module, kept in uninstall(context.layout, request, say):
        removed.append({"module": module, "kept": kept[0] if kept else None})
        if not context.json:
            stay = f"; files that bt did not install stay in {' and '.join(map(str, kept))}" if kept else ""
            print(f"removed {module}{stay}")
    if context.json:
        print_json({"removed": removed})
    elif not removed:
        say("nothing is unused")
    return 0


def _show(context: Context, modules: list[str]) -> int:
    if context.json:
        print_json({"removed": [], "would_remove": modules})
    elif modules:
        print("\n".join(f"would remove {module}" for module in modules))
    else:
        say("nothing is unused")
    return 0
