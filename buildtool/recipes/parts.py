"""The parts of a recipe that have sources of their own: its extensions and its components."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from buildtool.recipes import inputs, shapes
from buildtool.recipes.constants import PYPI_SCHEME
from buildtool.recipes.inputs import Patch, Source
from buildtool.recipes.places import Invalid, RecipeError
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import fill, package_templates

_DEFAULTS = {"exts_list": "exts_default_options", "components": "default_component_specs"}


class Part(NamedTuple):
    parameter: str
    """`exts_list` or `components`; empty for the recipe itself."""
    position: int
    name: str
    version: str
    values: Mapping[str, Any]
    """Its options over the recipe's defaults for them, with templates not yet filled."""
    templates: Mapping[str, str]
    sources: tuple[Source, ...]
    patches: tuple[Patch, ...]

    @property
    def files(self) -> tuple[Source, ...]:
        return (*self.sources, *(patch.source for patch in self.patches))


@functools.lru_cache(maxsize=256)
def parts_of(recipe: Recipe) -> tuple[Part, ...]:
    """The recipe itself, its components, then its extensions. They are read late, since most questions need none."""
    whole = Part("", 0, recipe.name, recipe.version, recipe.values, recipe.templates, recipe.sources, recipe.patches)
    return (whole, *_parts(recipe, "components"), *_parts(recipe, "exts_list"))


def files_of(recipe: Recipe) -> list[Source]:
    return list(dict.fromkeys(file for part in parts_of(recipe) for file in part.files))


def patches_of(recipe: Recipe) -> list[Source]:
    return list(dict.fromkeys(patch.source for part in parts_of(recipe) for patch in part.patches))


def _parts(recipe: Recipe, parameter: str) -> Iterator[Part]:
    near = ""
    try:
        defaults = shapes.DICTIONARY.check(f"'{_DEFAULTS[parameter]}'", recipe.values.get(_DEFAULTS[parameter], {}))
        for position, entry in enumerate(shapes.LIST.check(f"'{parameter}'", recipe.values.get(parameter, ()))):
            match entry:
                case str(near) | (str(near),):  # It comes with the language, and is only checked for.
                    yield Part(parameter, position, near, "", defaults, recipe.templates, (), ())
                case (str(near), version, *rest) if len(rest) <= 1:
                    options = shapes.DICTIONARY.check(f"the options of {near}", rest[0]) if rest else {}
                    yield _part(recipe, parameter, position, near, version, {**defaults, **options})
                case _:
                    raise Invalid(
                        f"{shapes.brief(entry)} is not an entry of '{parameter}'", "write ('name', 'version', {...})"
                    )
    except Invalid as invalid:
        raise RecipeError(
            recipe.describe(parameter, invalid.message, invalid.hint, near=invalid.near or near)
        ) from None


def _part(recipe: Recipe, parameter: str, position: int, name: str, version: Any, values: dict[str, Any]) -> Part:
    name, version = fill((name, shapes.TEXT.check(f"the version of {name}", version or "")), recipe.templates)
    templates = {**recipe.templates, **package_templates(name, version)}
    filled = {
        key: fill(values[key], templates)
        for key in ("sources", "source_tmpl", "source_urls", "patches", "checksums")
        if key in values
    }
    entries = filled.get("sources") or []
    if parameter == "exts_list" and not entries and not values.get("nosource"):
        entries = filled.get("source_tmpl") or f"{name}-{version}.tar.gz"
    from_pypi = "Python" in f"{recipe.easyblock} {recipe.values.get('exts_defaultclass')}" and parameter == "exts_list"
    urls = inputs.read_urls(filled.get("source_urls") or ([f"{PYPI_SCHEME}{name}"] if from_pypi else ()))
    sources = [
        inputs.read_source(each, recipe.name, urls) for each in (entries if shapes.LIST.accepts(entries) else [entries])
    ]
    patches = [
        inputs.read_patch(each, recipe.name, urls) for each in shapes.LIST.check("'patches'", filled.get("patches", ()))
    ]
    checksums = shapes.LIST.check("'checksums'", filled.get("checksums", ()))
    return Part(parameter, position, name, version, values, templates, *inputs.pinned(sources, patches, checksums))
