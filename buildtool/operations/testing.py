"""Run the checks of installed packages on this node."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.operations.observer import Observer
from buildtool.operations.planning import plan, refuse
from buildtool.operations.request import InstallRequest
from buildtool.operations.running import execute, save
from buildtool.operations.stages import Stage, locate, with_pull_request
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.plan.installed_recipes import recipe_to_build
from buildtool.plan.plan import Plan
from buildtool.recipes.names import best_match
from buildtool.recipes.recipe import Recipe
from buildtool.reports.record import Record
from buildtool.store.installs import Install, candidates

_STOPPING = ("receipt", "cpu")


class Checked(NamedTuple):
    record: Record
    untested: dict[str, str]
    """Each install that could not be tested, with the reason."""


def check_named(workspace: Workspace, request: InstallRequest, observer: Observer) -> Record:
    workspace, request = with_pull_request(workspace, request, observer)
    stage = Stage(workspace, request, [_recipe(workspace, name, observer) for name in request.recipes])
    planned = plan(stage)
    for package in planned.packages.values():
        if package.named and not package.install:
            raise UsageError(f"{package.module} is not installed; install it with: bt install {package.path}")
    refuse([problem for problem in planned.problems if problem.kind in _STOPPING], "nothing was tested")
    return _run(stage, planned, observer)


def check_installs(workspace: Workspace, installs: Iterable[Install], observer: Observer) -> Checked:
    """Run the checks of the installs. One that cannot be tested does not stop the others."""
    recipes, untested = [], {}
    for install in installs:
        try:
            recipes.append(recipe_to_build(workspace.catalog, install))
        except UsageError as error:
            untested[install.module] = str(error)
    planned = plan(stage := Stage(workspace, InstallRequest(), recipes))
    for module, package in planned.packages.items():
        if problems := [each.message for each in package.problems if each.kind in _STOPPING]:
            untested[module] = problems[0]
            planned.packages[module] = package.replace(named=False)
    return Checked(_run(stage, planned, observer), untested)


def _run(stage: Stage, planned: Plan, observer: Observer) -> Record:
    record = execute(stage, planned, "test", observer)
    if record.entries:
        save(stage.workspace, record, observer)
    return record


def _recipe(workspace: Workspace, name: str, observer: Observer) -> Recipe:
    """The recipe to test for a name: that of the newest installed match, or else the one that the name locates."""
    match = None if os.path.isfile(name) else best_match(name, candidates(workspace.layout, name))
    if match and (install := InstallGraph(workspace.layout).find(match.module)):
        return recipe_to_build(workspace.catalog, install)
    return workspace.catalog.read(locate(workspace, name, observer))
