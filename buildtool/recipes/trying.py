"""`--try-software-version` and `--try-toolchain`: a recipe as it would be with other values, its file left alone."""

import ast
from collections.abc import Mapping
from typing import Any

from buildtool.recipes.catalog import Catalog
from buildtool.recipes.evaluator import parse
from buildtool.recipes.parts import files_of
from buildtool.recipes.places import RecipeError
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
    names = [[source.filename for source in files_of(each)] for each in (recipe, new)]
    if new.version != recipe.version and names[0] and names[0] == names[1]:
        message = f"no source's name depends on the version, so {new.version} would be built from {names[0][0]}"
        raise RecipeError(recipe.describe("sources", message, "use %(version)s in it"))
    return new
