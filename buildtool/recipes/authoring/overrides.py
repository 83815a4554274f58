"""`--try-software-version` and `--try-toolchain`: a recipe as it would be with other values, its file left alone."""

import ast
from collections.abc import Mapping
from typing import Any

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.authoring.checksums import with_checksums, with_checksums_at_end
from buildtool.recipes.authoring.editor import Editor
from buildtool.recipes.authoring.wheels import wheel_parameters
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.extensions import files_of
from buildtool.recipes.recipe import Recipe


def tried(catalog: Catalog, recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """The recipe with other values. Its text is edited, so that what it computes from a value follows."""
    editor = Editor(recipe, recipe.file.text.encode())
    for statement in editor.assignments(*changes):
        match statement:
            case ast.Assign([ast.Name(name)]) if name in changes:
                # Messages point into the file on disk.
                editor.replace(statement, f"{name} = {changes[name]!r}", keep_line_numbers=True)
    new = catalog.evaluate(recipe.file._replace(text=editor.result().decode())).replace(tried_from=recipe)
    if new.module == recipe.module:
        return recipe
    if new.version != recipe.version:
        _check_sources_follow(recipe, new)
    return new


def _check_sources_follow(old: Recipe, new: Recipe) -> None:
    """Refuse a new version that would be built from the old version's files."""
    parameter = "sources"
    if wheels := wheel_parameters(new):
        _, parameter = wheels
        if new[parameter] != old[parameter]:
            return  # Its easyblock compares the requirements with the wheels.
    names = [source.filename for source in files_of(old)]
    if names and names == [source.filename for source in files_of(new)]:
        message = f"no source's name depends on the version, so {new.version} would be built from {names[0]}"
        raise RecipeError(old.diagnostic(parameter, message, "use %(version)s in it"))


def as_built(recipe: Recipe, checksums: Mapping[str, str]) -> str:
    """The text that builds the same again. A tried recipe gets the `checksums` of its new files, by their names."""
    if not recipe.tried_from:
        return recipe.file.text
    saved = recipe.file.text.encode()
    new = {
        file: checksums[file.filename] for file in files_of(recipe) if not file.pinned and file.filename in checksums
    }
    try:
        return with_checksums(recipe, saved, new).decode()
    except RecipeError:
        return with_checksums_at_end(recipe, saved, new).decode()
