"""Everything that would stop a recipe's build and can be known without starting it."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.errors import did_you_mean
from buildtool.files import sha256
from buildtool.node.system import has_any_package
from buildtool.plan.plan import Problem
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.parameters import OPTION_STEPS, STEPS
from buildtool.recipes.parts import parts_of
from buildtool.recipes.places import RecipeError
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import BUILD_TEMPLATES, used_templates
from buildtool.settings import Settings
from buildtool.sources.shelf import beside_recipe

_OPTIONS = [f"{pre}{step}opts" for step in OPTION_STEPS for pre in ("pre", "")]


class Checks:
    def __init__(self, settings: Settings, collections: Sequence[Path]) -> None:
        path = settings.environ.get("PATH", os.defpath)
        self._ignore_osdeps = settings.ignore_osdeps
        self._collections = collections
        self._has_any_package = functools.cache(lambda names: has_any_package(names, path))

    def problems(self, recipe: Recipe) -> Iterator[Problem]:
        try:
            for check in (_toolchain, _parameters, _steps, template_problems, self._os_packages, checksum_problems):
                yield from check(recipe)
            yield from patch_problems(recipe, self._collections)
        except RecipeError as error:  # In an extension or a component.
            yield Problem("recipe", str(error))

    def _os_packages(self, recipe: Recipe) -> Iterator[Problem]:
        for entry in () if self._ignore_osdeps else recipe["osdependencies"]:
            names = (entry,) if isinstance(entry, str) else tuple(entry)
            if names and not (found := self._has_any_package(names)):
                message = f"the OS package {' or '.join(names)} " + (
                    "is not installed" if found is False else "cannot be looked for: there is neither dpkg nor rpm"
                )
                hint = "have it installed, or pass --ignore-osdeps if it is there under another name"
                yield Problem("os-package", recipe.describe("osdependencies", message, hint, near=names[0]))


def checksum_problems(recipe: Recipe) -> Iterator[Problem]:
    for part in parts_of(recipe):
        for source in part.sources:
            if not source.pinned:
                message, hint = f"{source.filename} has no SHA-256 checksum", f"add it with: bt checksums {recipe.path}"
                yield Problem(
                    "checksum",
                    recipe.describe(part.parameter or "sources", message, hint, near=part.parameter and part.name),
                )


def patch_problems(recipe: Recipe, collections: Sequence[Path]) -> Iterator[Problem]:
    for part in parts_of(recipe):
        for source in (patch.source for patch in part.patches):
            path = beside_recipe(source, recipe.path, collections)
            if not path and not source.checksums:
                message = f"{source.filename} is not beside the recipe, and has no checksum to find it by"
                hint = f"put it in {os.path.abspath(recipe.path.parent)}"
                yield Problem(
                    "patch", recipe.describe(part.parameter or "patches", message, hint, near=source.filename)
                )
            elif path and source.checksums and (checksum := sha256(path)) not in source.checksums:
                message = f"{path} has the checksum {checksum}"
                hint = f"if the edit is meant: bt checksums --force {recipe.path}"
                yield Problem(
                    "checksum", recipe.describe(part.parameter or "checksums", message, hint, near=source.checksums[0])
                )


def _toolchain(recipe: Recipe) -> Iterator[Problem]:
    if recipe.toolchain != SYSTEM:
        message = f"bt cannot build with the toolchain {recipe.toolchain}"
        yield Problem("toolchain", recipe.describe("toolchain", message, "it builds with SYSTEM, the host's compiler"))


def _parameters(recipe: Recipe) -> Iterator[Problem]:
    def lacking(parameter: str, what: str) -> Problem:
        return Problem(
            "parameter",
            recipe.describe(parameter, f"bt does not implement {what}, and will not build as if it were not there"),
        )

    for name, value in recipe.values.items():
        if name in recipe.parameters and not recipe.parameters[name].implemented and value not in ([], {}, ""):
            yield lacking(name, f"'{name}'")
        elif name in _OPTIONS and not isinstance(value, str):
            yield lacking(name, "a list of options, for one build each")
    for parameter in ("dependencies", "builddependencies"):
        if any(dependency.external for dependency in getattr(recipe, parameter)):
            yield lacking(parameter, "EXTERNAL_MODULE")


def _steps(recipe: Recipe) -> Iterator[Problem]:
    for step in recipe["skipsteps"]:
        if step not in STEPS:
            hint = did_you_mean(step, STEPS, otherwise=f"the steps are {', '.join(STEPS)}")
            yield Problem(
                "parameter",
                recipe.describe("skipsteps", f"'{step}' is not a step that can be skipped", hint, near=step),
            )


def template_problems(recipe: Recipe) -> Iterator[Problem]:
    known = {*recipe.templates, *BUILD_TEMPLATES}
    for name, value in recipe.values.items():
        if (
            name in recipe.parameters
            and recipe.parameters[name].implemented
            and recipe.parameters[name].affects_install
        ):
            for template in sorted(set(used_templates(value)) - known):
                hint = did_you_mean(template, known, otherwise=f"for the text itself, write %%({template})s")
                yield Problem(
                    "template",
                    recipe.describe(name, f"the template %({template})s has no value", hint, near=f"%({template})s"),
                )
