import os

from buildtool.base.errors import UsageError
from buildtool.cli.carrying_out import carry_out
from buildtool.cli.commands.list import needing
from buildtool.cli.context import Context
from buildtool.cli.forge.reporting import Reporting
from buildtool.cli.lookup import locate, queries_of
from buildtool.cli.output import say
from buildtool.cli.planning import make_plan, refuse
from buildtool.plan.graph import InstallGraph
from buildtool.plan.installed_recipes import recipe_to_build
from buildtool.recipes.names import best_match
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import candidates

_STOPPING = ("receipt", "cpu")


def run(context: Context) -> int:
    options, installs = context.options, InstallGraph(context.layout)
    ways = [bool(context.arguments or "from-pr" in options), "all" in options, "needs" in options]
    if sum(ways) != 1:
        raise UsageError("usage: bt test RECIPE..., bt test --all, or bt test --needs NAME")
    reporting = Reporting(context)
    if not ways[0]:
        return _test_many(context, reporting, installs)
    plan = make_plan(context, [_recipe(context, installs, query) for query in queries_of(context)])
    for package in plan.packages.values():
        if package.named and not package.install:
            raise UsageError(f"{package.module} is not installed; install it with: bt install {package.path}")
    refuse([problem for problem in plan.problems if problem.kind in _STOPPING], "nothing was tested")
    return reporting.deliver(carry_out(context, plan, "test"))


def _test_many(context: Context, reporting: Reporting, installs: InstallGraph) -> int:
    """One that cannot be tested is named, and stops no other."""
    recipes, untested = [], {}
    for module in needing(context, installs) if "needs" in context.options else installs.all:
        try:
            recipes.append(recipe_to_build(context.catalog, installs.all[module]))
        except UsageError as error:
            untested[module] = str(error)
    plan = make_plan(context, recipes)
    for module, package in plan.packages.items():
        if problems := [each.message for each in package.problems if each.kind in _STOPPING]:
            untested[module] = problems[0]
            plan.packages[module] = package.replace(named=False)
    if not any(package.named for package in plan.packages.values()) and not context.json:
        status = 0
        say("there is nothing to test")
    else:
        status = reporting.deliver(carry_out(context, plan, "test"))
    for module, why in untested.items():
        say(f"{module} was not tested: {why}")
    return status or (UsageError.status if untested else 0)


def _recipe(context: Context, installs: InstallGraph, query: str) -> Recipe:
    """A name means the newest match that is installed, whose recipe is in its prefix if it is nowhere else."""
    match = None if os.path.isfile(query) else best_match(query, candidates(context.layout, query))
    if match and (install := installs.find(match.module)):
        return recipe_to_build(context.catalog, install)
    return context.catalog.read(locate(context, query))
