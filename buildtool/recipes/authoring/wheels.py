"""Write the wheels that a recipe's requirements resolve to."""

from collections.abc import Mapping

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.authoring.editor import INDENT, Editor
from buildtool.recipes.recipe import Recipe


def wheel_parameters(recipe: Recipe) -> tuple[str, str] | None:
    """The parameter that lists its wheels and the one with their requirements, if the recipe has requirements."""
    for name, parameter in recipe.declarations.source_lists.items():
        if recipe.values.get(parameter.resolved_from):
            return name, parameter.resolved_from
    return None


def with_wheels(recipe: Recipe, saved: bytes, wheels: Mapping[str, str]) -> bytes:
    """The file's content `saved`, with the `wheels`: a checksum for each file name."""
    if not (parameters := wheel_parameters(recipe)):
        raise RecipeError(recipe.diagnostic("easyblock", f"bt knows of no list of wheels for {recipe.easyblock}"))
    listed, requirements = parameters
    lines = "".join(f"{INDENT}({name!r},\n{INDENT} {checksum!r}),\n" for name, checksum in wheels.items())
    editor = Editor(recipe, saved)
    editor.set(listed, f"[\n{lines}]", after=[requirements])
    return editor.result()
