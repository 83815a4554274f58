"""Problems in a recipe itself: its parameters, templates, checksums, patches and OS packages."""

import functools
import os
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path

from buildtool.base.answer_cache import Cache, state_of
from buildtool.base.errors import did_you_mean
from buildtool.base.files import sha256
from buildtool.node.system import has_any_package
from buildtool.plan.problem import Problem
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.extensions import files_of, parts_of, patches_of
from buildtool.recipes.inputs import GIT_LFS, Source
from buildtool.recipes.parameters import STEPS
from buildtool.recipes.recipe import Recipe, derived
from buildtool.recipes.templates import BUILD_TEMPLATES, dependency_templates, used_templates
from buildtool.settings.values import Settings
from buildtool.sources.source_path import beside_recipe

_WITH_OWN_TEMPLATES = (
    "exts_list",
    "exts_default_options",
    "exts_filter",
    "components",
    "default_component_specs",
    "cmds_map",
)


class Checks:
    def __init__(self, settings: Settings, collections: Sequence[Path], cache: Cache) -> None:
        self._ignore_osdeps = settings.ignore_osdeps
        self._collections, self._cache = collections, cache
        self._has_any_package = functools.cache(lambda names: has_any_package(names, settings.host_path, cache))

    def problems(self, recipe: Recipe, *, building: bool) -> Iterator[Problem]:
        yield from _of_the_text(recipe)
        if building:
            yield from _of_building(recipe)
            yield from self._os_packages(recipe)
            yield from patch_problems(recipe, self._collections, self._checksum_of)

    def _checksum_of(self, path: Path) -> str:
        return self._cache.get(("sha256", str(path)), state_of(str(path)), lambda: sha256(path))

    def _os_packages(self, recipe: Recipe) -> Iterator[Problem]:
        if self._ignore_osdeps:
            return
        for entry in recipe["osdependencies"]:
            names = (entry,) if isinstance(entry, str) else tuple(entry)
            if names and not (found := self._has_any_package(names)):
                message = f"the OS package {' or '.join(names)} " + (
                    "is not installed" if found is False else "cannot be looked for: there is neither dpkg nor rpm"
                )
                hint = "have it installed, or pass --ignore-osdeps if it is there under another name"
                yield Problem("os-package", recipe.diagnostic("osdependencies", message, hint, near=names[0]))


@derived
def _of_the_text(recipe: Recipe) -> list[Problem]:
    return [*parameter_problems(recipe), *template_problems(recipe)]


@derived
def _of_building(recipe: Recipe) -> list[Problem]:
    return [problem for check in (_toolchain, _steps, _rounds, checksum_problems) for problem in check(recipe)]


def checksum_problems(recipe: Recipe) -> Iterator[Problem]:
    original = {source.filename for source in files_of(recipe.tried_from)} if recipe.tried_from else None
    for part in parts_of(recipe):
        for source in part.sources:
            if not source.pinned and (original is None or source.filename in original):
                message, hint = f"{source.filename} has no SHA-256 checksum", f"add it with: bt checksums {recipe.path}"
                near = part.name if part.parameter else ""
                yield Problem("checksum", recipe.diagnostic(part.parameter or "sources", message, hint, near=near))


def patch_problems(
    recipe: Recipe, collections: Sequence[Path], checksum_of: Callable[[Path], str] = sha256
) -> Iterator[Problem]:
    def parameter_of(source: Source, own: str) -> str:
        return next(part.parameter or own for part in parts_of(recipe) if source in part.files)

    for source in patches_of(recipe):
        path = beside_recipe(source, recipe.path, collections)
        if not path and not source.checksums:
            message = f"{source.filename} is not beside the recipe, and has no checksum to find it by"
            hint = f"put it in {os.path.abspath(recipe.path.parent)}"
            yield Problem(
                "patch", recipe.diagnostic(parameter_of(source, "patches"), message, hint, near=source.filename)
            )
        elif path and source.checksums and (checksum := checksum_of(path)) not in source.checksums:
            message = f"{path} has the checksum {checksum}"
            hint = f"if the edit is meant: bt checksums --force {recipe.path}"
            yield Problem(
                "checksum",
                recipe.diagnostic(parameter_of(source, "checksums"), message, hint, near=source.checksums[0]),
            )


def _toolchain(recipe: Recipe) -> Iterator[Problem]:
    from buildtool.toolchains.flags import TOOLCHAIN_OPTIONS
    from buildtool.toolchains.table import BUILDABLE_TOOLCHAINS

    if recipe.toolchain == SYSTEM:
        return
    if recipe.toolchain.name not in BUILDABLE_TOOLCHAINS:
        message = f"bt cannot build with the toolchain {recipe.toolchain}"
        hint = f"it has SYSTEM, {', '.join(BUILDABLE_TOOLCHAINS)}"
        yield Problem("toolchain", recipe.diagnostic("toolchain", message, hint))
        return
    for option in recipe["toolchainopts"].keys() - TOOLCHAIN_OPTIONS:
        message = f"bt does not implement the toolchain option '{option}'"
        hint = did_you_mean(option, TOOLCHAIN_OPTIONS)
        yield Problem("parameter", recipe.diagnostic("toolchainopts", message, hint, near=option))


def parameter_problems(recipe: Recipe) -> Iterator[Problem]:
    def lacking(parameter: str, what: str) -> Problem:
        message = f"bt does not implement {what}, and will not build as if it were not there"
        return Problem("parameter", recipe.diagnostic(parameter, message))

    parameters = recipe.parameters
    for name, value in recipe.values.items():
        parameter = parameters.get(name)
        if parameter and not parameter.implemented and value not in ([], {}, "", parameter.default):
            yield lacking(name, f"'{name}'")
    for kind in ("dependencies", "builddependencies"):
        if any(dependency.external for dependency in getattr(recipe, kind)):
            yield lacking(kind, "EXTERNAL_MODULE")
    if others := [entry[0] for entry in recipe["source_deps"] if entry[0] != GIT_LFS]:
        message = f"bt does not run {others[0]} to fetch a source"
        hint = "if the build needs it, list it in 'builddependencies'"
        yield Problem("parameter", recipe.diagnostic("source_deps", message, hint, near=others[0]))


def _rounds(recipe: Recipe) -> Iterator[Problem]:
    lengths = {name: len(values) for name, values in recipe.iterated.items()}
    if len(set(lengths.values()) - {1}) > 1:
        message = "the lists of options differ in length: " + ", ".join(
            f"{name} has {n}" for name, n in lengths.items()
        )
        yield Problem("parameter", recipe.diagnostic(next(iter(lengths)), message, "give each one item for each build"))


def _steps(recipe: Recipe) -> Iterator[Problem]:
    for step in recipe["skipsteps"]:
        if step not in STEPS:
            hint = did_you_mean(step, STEPS, otherwise=f"the steps are {', '.join(STEPS)}")
            yield Problem(
                "parameter",
                recipe.diagnostic("skipsteps", f"'{step}' is not a step that can be skipped", hint, near=step),
            )


def template_problems(recipe: Recipe, only: Container[str] | None = None) -> Iterator[Problem]:
    """`only` names the parameters to look at, where the others are inherited from a recipe that is checked too."""
    declared = recipe.declarations
    if not declared.exists:  # A missing easyblock may have templates of its own.
        return
    for name, value in recipe.values.items():
        if only is not None and name not in only:
            continue
        parameter = declared.parameters.get(name)
        if not (parameter and parameter.implemented and parameter.affects_install) or name in _WITH_OWN_TEMPLATES:
            continue
        if not (unusual := {each for each in used_templates(value) if each not in recipe.templates}):
            continue
        known = _known_templates(recipe)
        for template in sorted(unusual - known):
            hint = did_you_mean(template, known, otherwise=f"for the text itself, write %%({template})s")
            yield Problem(
                "template",
                recipe.diagnostic(name, f"the template %({template})s has no value", hint, near=f"%({template})s"),
            )


def _known_templates(recipe: Recipe) -> set[str]:
    known = {*recipe.templates, *BUILD_TEMPLATES}
    from_host = (recipe.declarations.interpreter, *(entry[0] for entry in recipe["allow_system_deps"] if entry))
    if "Python" in (recipe.name, *from_host):  # The build has this package's version without a dependency on it.
        known.update(dependency_templates([("Python", "3.0")]))
    return known
