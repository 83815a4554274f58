"""From a request to the recipes that it means, with the workspace in which they are read and built."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.operations.observer import Observer
from buildtool.operations.request import InstallRequest
from buildtool.operations.workspace import Workspace
from buildtool.recipes.recipe import Recipe


class Stage(NamedTuple):
    """Recipes that have the same options. Only an easystack has more than one such group."""

    workspace: Workspace
    request: InstallRequest
    recipes: Sequence[Recipe]
    known: Sequence[Recipe] = ()
    """The recipes of the earlier stages."""


def read_stage(workspace: Workspace, request: InstallRequest, observer: Observer) -> Stage:
    """Find and read a request's recipes. The error names every recipe that is wrong, not just the first."""
    workspace, request = with_pull_request(workspace, request, observer)
    recipes, errors, listed_at = [], [], request.listed_at or {}
    for name in request.recipes:
        try:
            path = locate(workspace, name, observer, is_listed=name in listed_at)
            recipes.append(as_tried(workspace, request, workspace.catalog.read(path)))
        except UsageError as error:
            errors.append(f"{listed_at[name]}: {error}" if name in listed_at else str(error))
    if errors:
        raise UsageError("\n".join(errors))
    return Stage(workspace, request, recipes)


def read_stages(
    workspace: Workspace, request: InstallRequest, easystacks: Sequence[str], observer: Observer
) -> list[Stage]:
    """The request's own recipes, and then the entries of the easystacks, whose options go over the request's."""
    asked = [(workspace, request)] if request.recipes or not easystacks else []
    for name in easystacks:
        from buildtool.operations.easystack import read_easystack

        asked += read_easystack(workspace, request, name, observer)
    stages: list[Stage] = []
    errors = []
    for each in asked:
        try:
            known = [recipe for stage in stages for recipe in stage.recipes]
            stages.append(read_stage(*each, observer)._replace(known=known))
        except UsageError as error:
            errors.append(str(error))
    if errors:
        raise UsageError("\n".join(errors))
    return stages


def with_pull_request(
    workspace: Workspace, request: InstallRequest, observer: Observer
) -> tuple[Workspace, InstallRequest]:
    """A workspace that has the pull request's files, and a request that names them by their paths."""
    if request.from_pr is None and request.include_easyblocks_from_pr is None:
        return workspace, request
    from buildtool.operations.pull_requests.pulling import pull

    return pull(workspace, request, observer)


def locate(workspace: Workspace, name: str, observer: Observer, *, is_listed: bool = False) -> Path:
    """Find the recipe that a name means.

    The user is told which it is, unless the name is its path, or its file name in an easystack.
    """
    path = workspace.catalog.locate(name)
    if path != Path(name) and not (is_listed and path.name == name):
        observer.found(name, path)
    return path


def as_tried(workspace: Workspace, request: InstallRequest, recipe: Recipe) -> Recipe:
    changes: dict[str, object] = {}
    if request.try_software_version:
        changes["version"] = request.try_software_version
    if request.try_toolchain_version:
        changes["toolchain"] = {"name": recipe.toolchain.name, "version": request.try_toolchain_version}
    if toolchain := request.try_toolchain:
        if toolchain.count(",") != 1 and toolchain != "system":
            raise UsageError("--try-toolchain takes NAME,VERSION, as in GCC,13.2.0")
        changes["toolchain"] = {"name": toolchain.split(",")[0], "version": toolchain.split(",")[-1]}
    if not changes:
        return recipe
    from buildtool.recipes.authoring.overrides import tried

    return tried(workspace.catalog, recipe, changes)
