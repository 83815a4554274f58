"""The parts of a recipe that have sources of their own: its extensions and its components."""

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from buildtool.base.diagnostics import Invalid, RecipeError
from buildtool.recipes import value_types
from buildtool.recipes.inputs import Patch, Source, read_inputs
from buildtool.recipes.parameters import ALTERNATIVE_NAMES, BT_PARAMETERS, STEP_OPTIONS
from buildtool.recipes.recipe import Recipe, derived
from buildtool.recipes.templates import fill, package_templates

_DEFAULTS = {"exts_list": "exts_default_options", "components": "default_component_specs"}
_NOT_INHERITED = (
    *BT_PARAMETERS,
    *("checksums", "components", "exts_list", "options", "patches", "postinstallcmds", "postinstallpatches"),
    *("sanity_check_commands", "sanity_check_paths", "skipsteps", "source_urls", "sources", "start_dir", "tests"),
    *("data_sources", "source_deps"),
)
_NOT_PARAMETERS = ("modulename", "nosource", "source_tmpl")


class Part(NamedTuple):
    """A recipe's own package, one of its components, or one of its extensions."""

    parameter: str
    """The list that it is in, `exts_list` or `components`; empty for the recipe itself."""
    position: int
    name: str
    version: str
    """The version is empty for an extension that comes with its language, and is only checked for."""
    easyblock: str
    values: Mapping[str, Any]
    """Its options over the recipe's defaults for them, with templates not yet filled."""
    templates: Mapping[str, str]
    sources: tuple[Source, ...]
    patches: tuple[Patch, ...]

    @property
    def files(self) -> tuple[Source, ...]:
        return (*self.sources, *(patch.source for patch in self.patches))


@functools.lru_cache(maxsize=16)
def parts_of(recipe: Recipe) -> tuple[Part, ...]:
    """The recipe itself, its components, then its extensions. They are read on demand, as most commands need none."""
    own = recipe.easyblock, recipe.values, recipe.templates, recipe.sources, recipe.patches
    parts = (
        Part("", 0, recipe.name, recipe.version, *own),
        *_parts(recipe, "components"),
        *_parts(recipe, "exts_list"),
    )
    if not recipe.tried_from:
        return parts
    # The checksum at a file's position is that of the other version's file, and would find that file.
    known = {source.filename for source in files_of(recipe.tried_from)}

    def unpinned(source: Source) -> Source:
        return source if source.filename in known else source._replace(checksums=())

    return tuple(
        part._replace(
            sources=tuple(map(unpinned, part.sources)),
            patches=tuple(patch._replace(source=unpinned(patch.source)) for patch in part.patches),
        )
        for part in parts
    )


@derived
def files_of(recipe: Recipe) -> list[Source]:
    return list(dict.fromkeys(file for part in parts_of(recipe) for file in part.files))


@derived
def patches_of(recipe: Recipe) -> list[Source]:
    return list(dict.fromkeys(patch.source for part in parts_of(recipe) for patch in part.patches))


def extensions_of(recipe: Recipe) -> list[Part]:
    return [part for part in parts_of(recipe) if part.parameter == "exts_list"]


def listed_extensions(recipe: Recipe) -> list[tuple[str, str]]:
    """The name and version of each extension, as the module file lists them."""
    if recipe.easyblocks.declarations(recipe.easyblock).normalises_extension_names:
        return [(re.sub(r"[-_]+", "-", part.name.lower()), part.version) for part in extensions_of(recipe)]
    return [(part.name, part.version) for part in extensions_of(recipe)]


def parts_in_words(recipe: Recipe) -> tuple[str, ...]:
    """Each component and extension, as in 'extension numpy/2.3.1'."""
    kinds = {"components": "component", "exts_list": "extension"}
    return tuple(
        f"{kinds[part.parameter]} {part.name}/{part.version}".removesuffix("/") for part in parts_of(recipe)[1:]
    )


def as_recipe(recipe: Recipe, part: Part) -> Recipe:
    """A component or an extension as a recipe for its easyblock. It inherits what the whole recipe sets."""
    declared = recipe.easyblocks.declarations(part.easyblock)
    parameters, values = declared.parameters, dict(_inherited(recipe, part.easyblock))
    with _placed(recipe, part.parameter, part.name):
        for name, value in part.values.items():
            if name in parameters and name != "sources":
                value = parameters[name].as_meant(value)
                values[name] = (
                    value if value is None else parameters[name].shape.check(f"'{name}' of {part.name}", value)
                )
    if "modulename" in part.values:
        values["options"] = {**values.get("options", {}), "modulename": part.values["modulename"]}
    return recipe.replace(
        name=part.name,
        version=part.version,
        easyblock=part.easyblock,
        is_alias=declared.is_alias,
        sources=part.sources,
        patches=part.patches,
        own_defaults=declared.own_defaults,
        values={name: value for name, value in values.items() if value is not None},
        places={},
        listed_at=recipe.places.get(part.parameter),
        templates=part.templates,
        tried_from=None,
    )


@functools.lru_cache(maxsize=16)
def _inherited(recipe: Recipe, easyblock: str) -> Mapping[str, Any]:
    """What the parts with this easyblock inherit from the whole recipe."""
    parameters, of_the_whole = recipe.easyblocks.declarations(easyblock).parameters, recipe.parameters
    # The whole recipe's easyblock decides whether tests run by default, and not the part's.
    values = {"runtest": recipe.own_defaults.get("runtest"), **recipe.values}
    return {"runtest": False} | {
        name: value
        for name, value in values.items()
        if name in parameters
        and name not in _NOT_INHERITED
        and of_the_whole.get(name, parameters[name]).inherited
        and parameters[name].shape.accepts(value)
        and not (name in STEP_OPTIONS and not isinstance(value, str))
    }


def unknown_options(part: Part, as_its_recipe: Recipe) -> list[str]:
    return [name for name in part.values if name not in as_its_recipe.parameters and name not in _NOT_PARAMETERS]


@contextlib.contextmanager
def _placed(recipe: Recipe, parameter: str, near: str) -> Iterator[None]:
    """Turn an invalid value into an error that points at the text `near` in the parameter."""
    try:
        yield
    except Invalid as invalid:
        message = recipe.diagnostic(parameter, invalid.message, invalid.hint, near=invalid.near or near)
        raise RecipeError(message) from None


def _parts(recipe: Recipe, parameter: str) -> Iterator[Part]:
    with _placed(recipe, parameter, ""):  # These are not yet checked where the recipe's easyblock is missing.
        entries = value_types.LIST.check(f"'{parameter}'", recipe.values.get(parameter, ()))
        value_types.DICTIONARY.check(f"'{_DEFAULTS[parameter]}'", recipe.values.get(_DEFAULTS[parameter], {}))
    for position, entry in enumerate(entries):
        entry = (entry,) if isinstance(entry, str) else entry
        with _placed(recipe, parameter, str(entry[0]) if entry and value_types.LIST.accepts(entry) else ""):
            match entry:
                case (str(name),):
                    yield _part(recipe, parameter, position, name, "", {"nosource": True, "sources": []})
                case (str(name), version, *rest) if len(rest) <= 1:
                    options = value_types.DICTIONARY.check(f"the options of {name}", rest[0]) if rest else {}
                    yield _part(recipe, parameter, position, name, version, options)
                case _:
                    hint = "write ('name', 'version', {...})"
                    raise Invalid(f"{value_types.brief(entry)} is not an entry of '{parameter}'", hint)


def _part(recipe: Recipe, parameter: str, position: int, name: str, version: Any, options: dict[str, Any]) -> Part:
    given = {**recipe.declarations.extension_options, **recipe.values.get(_DEFAULTS[parameter], {}), **options}
    values = {ALTERNATIVE_NAMES.get(key, key): value for key, value in given.items()}
    name, version = fill((name, value_types.TEXT.check(f"the version of {name}", version or "")), recipe.templates)
    templates = {**recipe.templates, **package_templates(name, version), "name_lower": name.lower()}
    account = values.get("github_account") or recipe.values.get("github_account")
    if account or parameter == "components":
        templates["github_account"] = fill(
            value_types.TEXT.check("'github_account'", account or name.lower()), templates
        )
    easyblock = value_types.TEXT.check(
        "'easyblock'", values.get("easyblock") or _default_easyblock(recipe, parameter, name)
    )
    declared = recipe.easyblocks.declarations(easyblock)
    implied: dict[str, Any] = {"source_urls": declared.source_urls, "source_deps": recipe["source_deps"]}
    is_sourceless = values.get(declared.sourceless_with, recipe.values.get(declared.sourceless_with))
    if parameter == "exts_list" and not (values.get("nosource") or is_sourceless):
        implied["sources"] = values.get("source_tmpl") or f"{name}-{version}.tar.gz"
    if parameter == "exts_list" and not declared.source_urls:  # Its language's index has it, whatever builds it.
        implied["source_urls"] = recipe.easyblocks.declarations(recipe["exts_defaultclass"] or "").source_urls

    def value_of(key: str) -> Any:
        value = values.get(key) or implied.get(key)
        if key == "source_urls":  # The recipe's follow the part's own, and their templates stand for the recipe.
            return [*value_types.LIST.check("'source_urls'", fill(value or (), templates)), *recipe[key]]
        if not value:
            return None
        value = fill(value, templates)
        return [value] if key == "sources" and isinstance(value, str | dict) else value

    sources, patches = read_inputs(value_of, recipe.name, declared.source_lists, contextlib.nullcontext)
    if parameter == "exts_list":
        sources = tuple(source._replace(of_extension=True) for source in sources)
        patches = tuple(patch._replace(source=patch.source._replace(of_extension=True)) for patch in patches)
    return Part(parameter, position, name, version, easyblock, values, templates, sources, patches)


def _default_easyblock(recipe: Recipe, parameter: str, name: str) -> Any:
    if parameter == "components":
        declared = recipe.parameters.get("default_easyblock")
        default = declared.default if declared else None
        return recipe.easyblocks.for_component(name, recipe.values.get("default_easyblock") or default or "")
    return recipe["exts_classmap"].get(name) or recipe.easyblocks.for_extension(name, recipe["exts_defaultclass"] or "")
