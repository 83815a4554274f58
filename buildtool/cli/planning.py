"""The part of `install`, `plan`, `fetch` and `test` that comes before anything is done."""

from collections.abc import Sequence

from buildtool.cli.context import Context
from buildtool.cli.output import say
from buildtool.errors import UsageError
from buildtool.plan.plan import Plan, Problem
from buildtool.plan.planner import Planner, Request
from buildtool.recipes.recipe import Recipe
from buildtool.reports.wording import counted


def make_plan(context: Context, recipes: Sequence[Recipe], *, report: bool = False) -> Plan:
    context.configuration.check_for_building()
    request = Request(recipes, "rebuild" in context.options, "rebuild-outdated" in context.options, report)
    return Planner(context.settings, context.catalog, context.registry.problems).plan(request)


def refuse(problems: Sequence[Problem], consequence: str) -> None:
    if problems:
        messages = list(dict.fromkeys(problem.message for problem in problems))
        raise UsageError("\n".join([*messages, f"{counted(len(messages), 'problem')} in the plan; {consequence}."]))


def mention_outdated(plan: Plan) -> None:
    for package in plan.packages.values():
        outdated = f"{package.module} is outdated ({', '.join(package.changes)} changed)"
        if package.changes and package.action == "build":
            say(f"{outdated}, and is built again")
        elif package.changes:
            say(f"{outdated}; --rebuild-outdated builds it again")
