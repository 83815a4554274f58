from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json, say
from buildtool.plan.graph import InstallGraph
from buildtool.store.installs import Install, list_modules

if TYPE_CHECKING:
    from buildtool.recipes.recipe import Recipe


def run(context: Context) -> int:
    text, graph = "".join(context.arguments).lower(), InstallGraph(context.layout)
    reasons = needing(context, graph) if "needs" in context.options else {}
    modules = reasons if "needs" in context.options else list_modules(context.layout.software)
    found = (graph.find(module) for module in modules if text in module.lower())
    installs = [install for install in found if install and not install.is_link_to_another]
    for install in graph.all.values() if "needs" in context.options else installs:
        if install.unreadable:
            say(str(install.unreadable))
    if "sbom" in context.options:
        from buildtool.reports.sbom import bill_of_materials

        print_json(bill_of_materials(installs))
    elif "outdated" in context.options:
        _list_outdated(context, graph, installs)
    elif "needs" in context.options:
        _list_needing(context, installs, reasons)
    else:
        _list_all(context, installs, text)
    return 0


def needing(context: Context, graph: InstallGraph) -> dict[str, str]:
    from buildtool.operations.needs import who_needs

    def kept(install: Install) -> "Recipe":
        from buildtool.plan.installed_recipes import kept_recipe

        return kept_recipe(context.catalog, install)

    return who_needs(graph, context.options["needs"], kept)


def _list_all(context: Context, installs: Sequence[Install], text: str) -> None:
    rows = [_facts(install) for install in installs]
    if context.json:
        print_json({"packages": rows})
    elif rows:
        print_columns((row["module"], row["installed_at"][:10], row["installed_by"], row["prefix"]) for row in rows)
    else:
        say(f"nothing {f'matching {text!r} ' if text else ''}is installed in {context.layout.root}")


def _list_needing(context: Context, installs: Sequence[Install], reasons: Mapping[str, str]) -> None:
    if context.json:
        print_json({"packages": [_facts(install) | {"reason": reasons[install.module]} for install in installs]})
    elif installs:
        print_columns((install.module, reasons[install.module]) for install in installs)
    else:
        say(f"no install in {context.layout.root} needs or holds {context.options['needs']}")


def _list_outdated(context: Context, graph: InstallGraph, installs: Sequence[Install]) -> None:
    from buildtool.plan.decide import Request
    from buildtool.plan.installed_recipes import current_recipe
    from buildtool.plan.outdated import changes_below
    from buildtool.plan.plan import in_words
    from buildtool.plan.planner import Planner

    recipes, unknown = {}, {}
    for install in (each for each in installs if each.receipt):
        try:
            if recipe := current_recipe(context.catalog, install):
                recipes[install.module] = recipe
            else:
                unknown[install.module] = "its recipe was not found; name its folder with --robot-paths"
        except UsageError as error:
            unknown[install.module] = str(error)
    packages = Planner(context.settings, context.catalog, context.registry, Request(list(recipes.values()))).survey()
    unknown |= {
        each: problem.message for each in recipes for problem in packages[each].problems if problem.kind == "recipe"
    }
    outdated = {}
    for install in installs:
        module = install.module
        if changes := packages[module].changes if module in recipes else tuple(changes_below(install, graph)):
            outdated[module] = changes, recipes[module].path if module in recipes else None
    for module, why in unknown.items():
        say(f"{module}: it cannot be known whether its recipe has changed: {why}")
    if context.json:
        rows = [
            {"module": module, "path": path, "changes": [each.what for each in changes], "reason": in_words(changes)}
            for module, (changes, path) in outdated.items()
        ]
        print_json({"packages": rows, "unknown": [{"module": each, "reason": why} for each, why in unknown.items()]})
    elif outdated:
        print_columns((module, in_words(changes), str(path or "")) for module, (changes, path) in outdated.items())
    else:
        say("nothing else is outdated" if unknown else "nothing is outdated")


def _facts(install: Install) -> dict[str, str]:
    return {
        "module": install.module,
        "prefix": str(install.prefix),
        "installed_at": install.receipt.installed_at if install.receipt else "",
        "installed_by": "bt" if install.receipt or install.unreadable else "EasyBuild",
    }
