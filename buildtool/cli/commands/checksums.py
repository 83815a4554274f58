import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from buildtool.base.diagnostics import RecipeFile, read_file
from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.files import draft_of
from buildtool.base.wording import counted
from buildtool.cli.context import Context
from buildtool.cli.lookup import named_recipes
from buildtool.cli.output import print_json, say
from buildtool.recipes.authoring.editing import with_checksums, with_wheels
from buildtool.recipes.extensions import files_of
from buildtool.recipes.inputs import Source
from buildtool.recipes.recipe import Recipe
from buildtool.sources.fetch import Fetcher
from buildtool.sources.pinning import pin_wheels


def run(context: Context) -> int:
    results = []
    for recipe in named_recipes(context):
        wanted = _pin(context, recipe) if recipe.values.get("requirements") else _checksums(context, recipe)
        results.append({"file": recipe.path, "written": wanted})
        if not context.json:
            print(f"{recipe.path}: " + (f"wrote {counted(len(wanted), 'checksum')}" if wanted else "nothing to write"))
    if context.json:
        print_json({"recipes": results})
    return 0


def _pin(context: Context, recipe: Recipe) -> dict[str, str]:
    if recipe.values.get("wheels") and "rebuild" not in context.options:
        return {}
    python = recipe.templates.get("pyshortver") or "{}.{}".format(*sys.version_info)
    wheels: dict[str, str] = {}
    for architecture in recipe["needs"].get("architectures") or [os.uname().machine]:
        wheels |= pin_wheels(recipe["requirements"], python, architecture, context.settings.environ)
    wheels = dict(sorted(wheels.items(), key=lambda each: each[0].lower()))
    with _draft(recipe, lambda saved: with_wheels(recipe, saved, wheels)) as edited:
        context.catalog.evaluate(edited)
    return wheels


def _checksums(context: Context, recipe: Recipe) -> dict[str, str]:
    if wanted := _wanted(context, recipe):
        _write(context, recipe, wanted)
    return {file.filename: checksum for file, checksum in wanted.items()}


@contextlib.contextmanager
def _draft(recipe: Recipe, edit: Callable[[bytes], bytes]) -> Iterator[RecipeFile]:
    """The edited text, to be read back before it takes the file's place."""
    path = Path(recipe.path).resolve()
    with draft_of(path) as draft:
        draft.write_bytes(edit(path.read_bytes()))
        shutil.copymode(path, draft)
        yield read_file(draft)._replace(path=recipe.path)


def _wanted(context: Context, recipe: Recipe) -> dict[Source, str]:
    fetcher = Fetcher(context.settings, context.catalog.collections, say, lambda done, total: None)
    force, wanted = "rebuild" in context.options, {}
    for file in files_of(recipe):
        if file.pinned and not file.checksums:  # A git commit, which needs nothing more.
            continue
        try:  # By name alone: a checksum left over from another version would find that version.
            checksum = fetcher.fetch(file._replace(checksums=()), recipe).sha256
        except ExternalError:
            if force or not file.checksums:
                raise
            say(f"{file.filename} cannot be had by its name, so its checksum was not compared")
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


def _write(context: Context, recipe: Recipe, wanted: dict[Source, str]) -> None:
    with _draft(recipe, lambda saved: with_checksums(recipe, saved, wanted)) as file:
        edited = context.catalog.evaluate(file)
        for before, after in zip(files_of(recipe), files_of(edited), strict=False):
            if after.checksums != ((wanted[before], *before.checksums[1:]) if before in wanted else before.checksums):
                listed = "".join(f"\n  {file.filename}: {checksum}" for file, checksum in wanted.items())
                raise UsageError(f"{recipe.path}: bt cannot edit its computed checksums; add them yourself:{listed}")
