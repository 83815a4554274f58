import shutil
from pathlib import Path

from buildtool.cli.context import Context
from buildtool.cli.output import print_json, say
from buildtool.errors import SurroundingsError, UsageError
from buildtool.files import draft_of
from buildtool.recipes.editing import with_checksums
from buildtool.recipes.inputs import Source
from buildtool.recipes.parts import files_of
from buildtool.recipes.places import read_file
from buildtool.recipes.recipe import Recipe
from buildtool.reports.wording import counted
from buildtool.sources.fetch import Fetcher


def run(context: Context) -> int:
    results = []
    for recipe in context.recipes():
        if wanted := _wanted(context, recipe):
            _write(context, recipe, wanted)
        results.append({"file": recipe.path, "written": {file.filename: checksum for file, checksum in wanted.items()}})
        if not context.json:
            print(f"{recipe.path}: " + (f"wrote {counted(len(wanted), 'checksum')}" if wanted else "nothing to write"))
    if context.json:
        print_json({"recipes": results})
    return 0


def _wanted(context: Context, recipe: Recipe) -> dict[Source, str]:
    fetcher = Fetcher(context.settings, context.catalog.collections, say, lambda done, total: None)
    force, wanted = "rebuild" in context.options, {}
    for file in files_of(recipe):
        if file.pinned and not file.checksums:  # A git commit, which needs nothing more.
            continue
        try:  # By name alone: a checksum left over from another version would find that version.
            checksum = fetcher.fetch(file._replace(checksums=()), recipe).sha256
        except SurroundingsError:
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
    """The edited text is read back before it takes the file's place."""
    path = Path(recipe.path).resolve()
    with draft_of(path) as draft:
        draft.write_bytes(with_checksums(recipe, path.read_bytes(), wanted))
        shutil.copymode(path, draft)
        edited = context.catalog.evaluate(read_file(draft)._replace(path=recipe.path))
        for before, after in zip(files_of(recipe), files_of(edited), strict=False):
            if after.checksums != ((wanted[before], *before.checksums[1:]) if before in wanted else before.checksums):
                listed = "".join(f"\n  {file.filename}: {checksum}" for file, checksum in wanted.items())
                raise UsageError(f"{recipe.path}: bt cannot edit its computed checksums; add them yourself:{listed}")
