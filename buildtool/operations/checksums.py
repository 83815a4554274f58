"""Write into a recipe the checksums of its sources, or the wheels that its requirements take."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from buildtool.base.diagnostics import RecipeFile, read_file
from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.files import draft_of
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.recipes.authoring.checksums import with_checksums
from buildtool.recipes.authoring.wheels import wheel_parameters, with_wheels
from buildtool.recipes.extensions import files_of
from buildtool.recipes.inputs import Source
from buildtool.recipes.recipe import Recipe
from buildtool.sources.fetch import Fetcher
from buildtool.sources.pinning import pin_wheels


def write_checksums(workspace: Workspace, recipe: Recipe, observer: Observer, *, force: bool = False) -> dict[str, str]:
    """Write the missing checksums into a recipe, and return them by file name.

    A checksum that differs is replaced only with `force`.
    """
    if parameters := wheel_parameters(recipe):
        listed, requirements = parameters
        return _pin(workspace, recipe, recipe[requirements]) if force or not recipe.values.get(listed) else {}
    if wanted := _wanted(workspace, recipe, observer, force):
        _write(workspace, recipe, wanted)
    return {file.filename: checksum for file, checksum in wanted.items()}


def _pin(workspace: Workspace, recipe: Recipe, requirements: list[str]) -> dict[str, str]:
    python = recipe.templates.get("pyshortver") or "{}.{}".format(*sys.version_info)
    wheels: dict[str, str] = {}
    for architecture in recipe["needs"].get("architectures") or [os.uname().machine]:
        wheels |= pin_wheels(requirements, python, architecture, workspace.settings.environ)
    wheels = dict(sorted(wheels.items(), key=lambda each: each[0].lower()))
    with _draft(recipe, lambda saved: with_wheels(recipe, saved, wheels)) as edited:
        workspace.catalog.evaluate(edited)
    return wheels


@contextlib.contextmanager
def _draft(recipe: Recipe, edit: Callable[[bytes], bytes]) -> Iterator[RecipeFile]:
    """Yield the edited recipe for checking. It replaces the file if the block raises nothing."""
    path = Path(recipe.path).resolve()
    with draft_of(path) as draft:
        draft.write_bytes(edit(path.read_bytes()))
        shutil.copymode(path, draft)
        yield read_file(draft)._replace(path=recipe.path)


def _wanted(workspace: Workspace, recipe: Recipe, observer: Observer, force: bool) -> dict[Source, str]:
    fetcher = Fetcher(workspace.settings, workspace.catalog.collections, observer.say, lambda done, total: None)
    wanted = {}
    for file in files_of(recipe):
        if file.pinned and not file.checksums:  # A git commit, which needs nothing more.
            continue
        try:  # By name alone: a checksum left over from another version would find that version.
            checksum = fetcher.fetch(file._replace(checksums=()), recipe).sha256
        except ExternalError:
            if force or not file.checksums:
                raise
            observer.say(f"{file.filename} cannot be had by its name, so its checksum was not compared")
            continue
        if file.checksums and checksum not in file.checksums and not force:
            hint = "if that file is the right one, add --force"
            raise UsageError(
                recipe.describe(
                    "checksums", f"{file.filename} has the checksum {checksum}", hint, near=file.checksums[0]
                )
            )
        if checksum not in file.checksums:
            wanted[file] = checksum
    return wanted


def _write(workspace: Workspace, recipe: Recipe, wanted: dict[Source, str]) -> None:
    with _draft(recipe, lambda saved: with_checksums(recipe, saved, wanted)) as file:
        edited = workspace.catalog.evaluate(file)
        for before, after in zip(files_of(recipe), files_of(edited), strict=False):
            if after.checksums != ((wanted[before], *before.checksums[1:]) if before in wanted else before.checksums):
                listed = "".join(f"\n  {file.filename}: {checksum}" for file, checksum in wanted.items())
                raise UsageError(f"{recipe.path}: bt cannot edit its computed checksums; add them yourself:{listed}")
