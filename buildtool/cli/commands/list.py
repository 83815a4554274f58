from collections.abc import Mapping, Sequence

from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json, say
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.store.installs import Install, list_modules


def run(asked: Invocation, workspace: Workspace) -> int:
    text, graph, reasons = "".join(asked.arguments).lower(), InstallGraph(workspace.layout), None
    if "needs" in asked.options:
        from buildtool.operations.needs import who_needs

        reasons = who_needs(workspace, graph, asked.options["needs"])
    modules = list_modules(workspace.layout.software) if reasons is None else reasons
    found = (graph.find(module) for module in modules if text in module.lower())
    installs = [install for install in found if install and not install.is_link_to_another]
    for install in installs if reasons is None else graph.all.values():
        if install.unreadable:
            say(str(install.unreadable))
    if "sbom" in asked.options:
        from buildtool.reports.sbom import bill_of_materials

        print_json(bill_of_materials(installs))
    elif "outdated" in asked.options:
        _list_outdated(asked, workspace, graph, installs)
    elif reasons is not None:
        _list_needing(asked, workspace, installs, reasons)
    else:
        _list_all(asked, workspace, installs, text)
    return 0


def _list_all(asked: Invocation, workspace: Workspace, installs: Sequence[Install], text: str) -> None:
    rows = [_facts(install) for install in installs]
    if asked.json:
        print_json({"packages": rows})
    elif rows:
        print_columns((row["module"], row["installed_at"][:10], row["installed_by"], row["prefix"]) for row in rows)
    else:
        say(f"nothing {f'matching {text!r} ' if text else ''}is installed in {workspace.layout.root}")


def _list_needing(
    asked: Invocation, workspace: Workspace, installs: Sequence[Install], reasons: Mapping[str, str]
) -> None:
    if asked.json:
        print_json({"packages": [_facts(install) | {"reason": reasons[install.module]} for install in installs]})
    elif installs:
        print_columns((install.module, reasons[install.module]) for install in installs)
    else:
        say(f"no install in {workspace.layout.root} needs or holds {asked.options['needs']}")


def _list_outdated(asked: Invocation, workspace: Workspace, graph: InstallGraph, installs: Sequence[Install]) -> None:
    from buildtool.operations.outdated import find_outdated
    from buildtool.plan.plan import in_words

    outdated, unknown = find_outdated(workspace, graph, installs)
    for module, why in unknown.items():
        say(f"{module}: it cannot be known whether its recipe has changed: {why}")
    if asked.json:
        rows = [
            {"module": module, "path": path, "changes": [each.what for each in changes], "reason": in_words(changes)}
            for module, changes, path in outdated
        ]
        print_json({"packages": rows, "unknown": [{"module": each, "reason": why} for each, why in unknown.items()]})
    elif outdated:
        print_columns((module, in_words(changes), str(path or "")) for module, changes, path in outdated)
    else:
        say("nothing else is outdated" if unknown else "nothing is outdated")


def _facts(install: Install) -> dict[str, str]:
    return {
        "module": install.module,
        "prefix": str(install.prefix),
        "installed_at": install.receipt.installed_at if install.receipt else "",
        "installed_by": "bt" if install.receipt or install.unreadable else "EasyBuild",
    }
