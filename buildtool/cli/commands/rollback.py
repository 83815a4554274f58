from functools import partial

from buildtool.cli.context import Context
from buildtool.cli.lookup import exactly_named
from buildtool.cli.output import print_json, say
from buildtool.operations.rollback import moves_for, roll_back
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import changes_below
from buildtool.store.installs import Install
from buildtool.store.replaced import Replaced


def run(context: Context) -> int:
    layout, modules = context.layout, [exactly_named(context, query) for query in context.arguments]
    is_dry = "dry-run" in context.options
    moves = moves_for(layout, modules) if is_dry else roll_back(layout, modules, partial(_render, context), say)
    times = {module: move.returning.receipt and move.returning.receipt.installed_at for module, move in moves.items()}
    rows = [{"module": module, "installed_at": time} for module, time in times.items()]
    if context.json:
        print_json({"rolled_back": [], "would_roll_back": rows} if is_dry else {"rolled_back": rows})
    for module, time in () if context.json else times.items():
        which = f"the install of {time[:16].replace('T', ' ')} UTC" if time else "the install that bt did not make"
        print(f"{'would roll back' if is_dry else 'rolled back'} {module} to {which}")
    if not is_dry:
        installs = InstallGraph(layout)
        if outdated := [
            each for each in installs.dependents_of(moves) if any(changes_below(installs.all[each], installs))
        ]:
            say(f"These were built on what has left, and are now outdated: {', '.join(outdated)}")
    return 0


def _render(context: Context, install: Install) -> Replaced:
    from buildtool.plan.decide import Request
    from buildtool.plan.installed_recipes import kept_recipe
    from buildtool.plan.planner import Planner
    from buildtool.store.modules.module_file import ModuleFile

    assert install.receipt
    recipe, settings = kept_recipe(context.catalog, install), context.settings
    placement = (
        Planner(settings, context.catalog, context.registry, Request([recipe])).survey()[install.module].placement
    )
    path = placement.path if placement else ""
    layout = context.layout._replace(module_paths={install.module: path} if path else {})
    publication = ModuleFile(layout, recipe, install.receipt, settings.module_syntax, placement).render()
    return Replaced(install.build_id, publication, path)
