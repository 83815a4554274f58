"""`--try-software-version` and `--try-toolchain`: a recipe as it would be with other values, its file left alone."""

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.extensions import files_of, parts_of
from buildtool.recipes.inputs import Source
from buildtool.recipes.language.evaluator import parse
from buildtool.recipes.recipe import Recipe


def tried(catalog: Catalog, recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """The text is edited, so that what the recipe computes from a value follows. Each line keeps its number."""
    lines = recipe.file.text.split("\n")
    for statement in reversed(parse(recipe.file).body):
        match statement:
            case ast.Assign([ast.Name(name)], end_lineno=int(last)) if name in changes:
                first = statement.lineno - 1
                before, after = lines[first].encode(), lines[last - 1].encode()
                edited = f"{before[: statement.col_offset].decode()}{name} = {changes[name]!r}"
                lines[first:last] = [edited + after[statement.end_col_offset :].decode(), *[""] * (last - first - 1)]
    new = catalog.evaluate(recipe.file._replace(text="\n".join(lines))).replace(tried_from=recipe)
    if new.module == recipe.module:
        return recipe
    if new.values.get("requirements") and new["requirements"] != recipe["requirements"]:
        return new  # Its easyblock compares them with the wheels.
    names = [[source.filename for source in files_of(each)] for each in (recipe, new)]
    if new.version != recipe.version and names[0] and names[0] == names[1]:
        message = f"no source's name depends on the version, so {new.version} would be built from {names[0][0]}"
        parameter = "requirements" if new.values.get("requirements") else "sources"
        raise RecipeError(recipe.describe(parameter, message, "use %(version)s in it"))
    return new


def as_built(recipe: Recipe, checksums: Mapping[str, str]) -> str:
    """The text that builds the same again: a tried recipe's gets the `checksums` of its new files, by their names."""
    text = recipe.file.text
    if not recipe.tried_from:
        return text
    from buildtool.recipes.authoring.editing import with_checksums

    new = {
        file: checksums[file.filename] for file in files_of(recipe) if not file.pinned and file.filename in checksums
    }
    try:
        return with_checksums(recipe, text.encode(), new).decode()
    except RecipeError:  # A list is computed, so it cannot be edited. It can be assigned once more.
        return "\n".join([text.rstrip("\n"), *_assignments(recipe, new), ""])


def _assignments(recipe: Recipe, new: Mapping[Source, str]) -> Iterator[str]:
    """Statements for the end of a recipe, which give its files and those of its parts the `new` checksums."""
    lists: dict[str, list[Any]] = {}
    for part in parts_of(recipe):
        if not new.keys() & part.files:
            continue
        pins = [{file.filename: new.get(file) or file.checksums or None} for file in part.files]
        if not part.parameter:
            lists["checksums"] = pins
            continue
        entries = lists.setdefault(part.parameter, list(recipe.values[part.parameter]))
        name, version, *options = entries[part.position]
        entries[part.position] = (name, version, dict(*options, checksums=pins))
    return (f"{parameter} = {value!r}" for parameter, value in lists.items())
