"""The recipe of a package that is installed."""

import os
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import Install
from buildtool.store.layout import OWN


def current_recipe(catalog: Catalog, install: Install) -> Recipe | None:
    """An install's recipe as it is now: the file that it was built from, or else the one on the search path."""
    recorded = install.receipt.recipe if install.receipt else ""
    # A file that has been given another version since is no longer this one's recipe.
    if os.path.isfile(recorded) and (recipe := catalog.read(Path(recorded))).module == install.module:
        return recipe
    path = catalog.find(install.module, Path.cwd() / "any.eb")
    return recipe if path and (recipe := catalog.read(path)).module == install.module else None


def recipe_to_build(catalog: Catalog, install: Install) -> Recipe:
    """An install's current recipe, or else the copy in its prefix."""
    if recipe := current_recipe(catalog, install):
        return recipe
    return kept_recipe(catalog, install)


def kept_recipe(catalog: Catalog, install: Install) -> Recipe:
    name = f"{install.module.replace('/', '-')}.eb"
    for folder in (OWN, "easybuild"):
        if (path := install.prefix / folder / name).is_file():
            return catalog.read(path)
    raise UsageError(f"there is no recipe of {install.module}, on the search path or in its prefix")
