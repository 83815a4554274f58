import os

from buildtool.cli.context import Context
from buildtool.cli.forge.reporting import Reporting
from buildtool.cli.naming import locate, queries_of
from buildtool.cli.planning import make_plan, refuse
from buildtool.cli.running import carry_out
from buildtool.errors import UsageError
from buildtool.recipes.names import best_match
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import candidates
from buildtool.store.layout import OWN


def run(context: Context) -> int:
    reporting = Reporting(context)
    plan = make_plan(context, [_recipe(context, query) for query in queries_of(context)])
    for package in plan.packages.values():
        if package.named and not package.install:
            raise UsageError(f"{package.module} is not installed; install it with: bt install {package.path}")
    refuse([problem for problem in plan.problems if problem.kind in ("receipt", "cpu")], "nothing was tested")
    return reporting.deliver(carry_out(context, plan, "test"))


def _recipe(context: Context, query: str) -> Recipe:
    """A name means the newest match that is installed, whose recipe is in its prefix if it is nowhere else."""
    installed = None if os.path.isfile(query) else best_match(query, candidates(context.layout, query))
    if not installed:
        return context.catalog.read(locate(context, query))
    try:
        return context.catalog.read(locate(context, installed.module))
    except UsageError:
        if kept := next((context.layout.prefix(installed.module) / OWN).glob("*.eb"), None):
            return context.catalog.read(kept)
        raise
