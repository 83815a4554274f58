"""What makes an install outdated."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.files import sha256
from buildtool.recipes.inputs import Source
from buildtool.recipes.parts import files_of, patches_of
from buildtool.recipes.recipe import Recipe
from buildtool.sources.shelf import beside_recipe
from buildtool.store.receipt import Receipt, inputs_of


def changes_of(recipe: Recipe, receipt: Receipt, collections: Sequence[Path]) -> Iterator[str]:
    """The parameters and files that are no longer what it was built from."""
    inputs = inputs_of(recipe)
    yield from (name for name in sorted({*inputs, *receipt.inputs}) if inputs.get(name) != receipt.inputs.get(name))
    for source, beside in files_with_checksums(recipe, collections):
        used = receipt.sources.get(source.filename)
        if used and (beside not in ("", used) or (source.checksums and used not in source.checksums)):
            yield source.filename


def files_with_checksums(recipe: Recipe, collections: Sequence[Path]) -> Iterator[tuple[Source, str]]:
    """Each of its files and, for a patch that is kept with the recipes, the checksum that it has now."""
    patches = set(patches_of(recipe))
    for source in files_of(recipe):
        beside = source in patches and beside_recipe(source, recipe.path, collections)
        yield source, sha256(beside) if beside else ""
