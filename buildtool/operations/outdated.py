"""Find the outdated installs: those that would come out differently if they were built now."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.plan.installed_recipes import current_recipe
from buildtool.plan.outdated import changes_below
from buildtool.plan.plan import Change
from buildtool.plan.planner import Planner
from buildtool.plan.request import Request
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import Install


class Outdated(NamedTuple):
    module: str
    changes: tuple[Change, ...]
    recipe: Path | None


class Survey(NamedTuple):
    outdated: list[Outdated]
    unknown: dict[str, str]
    """Each install that cannot be compared with its recipe, with the reason."""


def find_outdated(workspace: Workspace, graph: InstallGraph, installs: Sequence[Install]) -> Survey:
    recipes: dict[str, Recipe] = {}
    survey = Survey([], {})
    for install in (each for each in installs if each.receipt):
        try:
            if recipe := current_recipe(workspace.catalog, install):
                recipes[install.module] = recipe
            else:
                survey.unknown[install.module] = "its recipe was not found; name its folder with --robot-paths"
        except UsageError as error:
            survey.unknown[install.module] = str(error)
    request = Request(recipes=list(recipes.values()))
    packages = Planner(workspace.settings, workspace.catalog, workspace.registry, request).survey()
    for install in installs:
        package = packages[install.module] if install.module in recipes else None
        if package and (unreadable := [each.message for each in package.problems if each.kind == "recipe"]):
            survey.unknown[install.module] = unreadable[0]
        if changes := package.changes if package else tuple(changes_below(install, graph)):
            survey.outdated.append(Outdated(install.module, changes, package.path if package else None))
    return survey
