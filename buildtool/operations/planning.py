"""The part of an install, a fetch or a test that comes before anything is done."""

from collections.abc import Sequence

from buildtool.base.errors import UsageError
from buildtool.base.wording import counted
from buildtool.operations.observer import Observer
from buildtool.operations.stages import Stage
from buildtool.plan.plan import Plan, in_words
from buildtool.plan.planner import Planner
from buildtool.plan.problem import Problem
from buildtool.plan.request import BuildOptions, Request
from buildtool.settings.reading import check_for_building
from buildtool.store.installs import mark_dependency


def plan(stage: Stage) -> Plan:
    workspace, asked = stage.workspace, stage.request
    check_for_building(workspace.settings)
    asked.check()
    request = Request(
        recipes=stage.recipes, known=stage.known, **{name: getattr(asked, name) for name in BuildOptions.FIELDS}
    )
    if asked.resume:
        from buildtool.operations.failed_builds import failed_builds

        request = request.replace(failed_builds=failed_builds(workspace))
    return Planner(workspace.settings, workspace.catalog, workspace.registry, request).plan()


def refuse(problems: Sequence[Problem], consequence: str) -> None:
    if problems:
        messages = list(dict.fromkeys(problem.message for problem in problems))
        raise UsageError("\n".join([*messages, f"{counted(len(messages), 'problem')} in the plan; {consequence}."]))


def accept(plan: Plan, observer: Observer) -> None:
    """Report the plan's outdated packages, and clear the dependency-only mark of the named installs."""
    for package in plan.packages.values():
        if package.changes:
            sequel = ", and is built again" if package.action == "build" else "; --rebuild-outdated builds it again"
            observer.say(f"{package.module} is outdated ({in_words(package.changes)}){sequel}")
        if package.named and package.install and not package.throwaway:
            mark_dependency(plan.layout, package.module, False)
