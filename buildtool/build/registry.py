"""Find easyblocks: in the files that a site names, among those that ship, and through entry points."""

import functools
import glob
import importlib
import os
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import easyblocks
from buildtool.base.answer_cache import Cache
from buildtool.base.diagnostics import Diagnostic, RecipeError
from buildtool.base.errors import UsageError, did_you_mean
from buildtool.build.api import EasyBlock
from buildtool.build.entry_points import entry_points
from buildtool.recipes.declarations import Declarations, is_for_one_package, module_of, own_easyblock
from buildtool.recipes.extensions import Part, as_recipe, parts_of
from buildtool.recipes.parameters import PARAMETERS
from buildtool.recipes.recipe import Recipe, derived
from buildtool.settings.values import Settings
from easyblocks.support.known import (
    EASYBUILDS_OWN,
    EXTENSIONS_WITH_OWN_EASYBLOCK,
    NAMES_OF_ARCHITECTURES,
    SOURCES_OF_EXTENSIONS,
    SOURCES_READ_LIKE,
    USUAL_EASYBLOCK,
)

_SANITY_METHODS = ("sanity_paths", "sanity_commands", "presence_test", "check")


class Registry:
    """The easyblocks by name, and what each declares."""

    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._settings, self._cache = settings, cache
        self._included = {block.__name__: block for block in included_blocks(settings.include_easyblocks)}
        self.find = functools.cache(self._find)
        self._declarations: dict[str, Declarations] = {}

    def declarations(self, name: str) -> Declarations:
        if name not in self._declarations:
            self._declarations[name] = self._declared_by(name)
        return self._declarations[name]

    def for_extension(self, name: str, default: str) -> str:
        """The extension's own easyblock, unless that is for another language than the `default` one.

        A site's counts by its name alone. One that ships counts only if it is listed as an extension's, since most
        build a package that merely shares its name with an extension.
        """
        own = own_easyblock(name)
        if self._is_the_sites(own):
            language = self.declarations(own).interpreter
        elif name in EXTENSIONS_WITH_OWN_EASYBLOCK:
            language = EXTENSIONS_WITH_OWN_EASYBLOCK[name]
        else:
            return default or own
        if language and default and self.declarations(default).interpreter not in ("", language):
            return default
        return own

    def for_component(self, name: str, default: str) -> str:
        """The component's own easyblock if the site or EasyBuild has one, and otherwise the `default`."""
        own = own_easyblock(name)
        return own if self._is_the_sites(own) or own.removeprefix("EB_") in EASYBUILDS_OWN else default or own

    def create(self, recipe: Recipe) -> EasyBlock:
        if block := self.find(recipe.easyblock):
            return block()
        raise RecipeError(self.explain_lack(recipe))

    def recipe_of(self, recipe: Recipe, part: Part) -> Recipe:
        return as_recipe(recipe, part)

    def from_host(self, recipe: Recipe) -> list[str]:
        """The packages that a recipe takes from the host where no dependency brings them."""
        interpreters = (block.interpreter for block in self.blocks_of(recipe))
        allowed = [each[0] for each in recipe["allow_system_deps"]]
        if self._settings.pull_request:
            self._refuse_unknown_programs(recipe, allowed)
        names = (*interpreters, *allowed)
        return [name for name in dict.fromkeys(names) if name and name != recipe.name]

    def _refuse_unknown_programs(self, recipe: Recipe, names: list[str]) -> None:
        """bt asks the host for a package's version outside the sandbox, and then lets the build read the package."""
        from buildtool.node.host import has_known_probe

        for name in names:
            if not has_known_probe(name) and name.lower() not in map(str.lower, self._settings.use_host):
                message = f"a pull request cannot have bt run the host's '{name}'"
                hint = "if you want that, name it in --use-host"
                raise UsageError(recipe.describe("allow_system_deps", message, hint, near=name))

    def compiles(self, recipe: Recipe) -> bool:
        return bool(recipe.sources and (block := self.find(recipe.easyblock)) and not block.prebuilt)

    def uses_resources(self, recipe: Recipe) -> bool:
        return any(block.uses_resources for block in self.blocks_of(recipe))

    def blocks_of(self, recipe: Recipe) -> list[type[EasyBlock]]:
        return [block for name in _easyblocks_named(recipe) if (block := self.find(name))]

    def explain_lack(self, recipe: Recipe) -> Diagnostic:
        hint = "bring your own with --include-easyblocks"
        if not is_for_one_package(recipe.easyblock):
            known = [*self._included, *(each.__name__ for name in _shipped() for each in _blocks_in(_import(name)))]
            hint = did_you_mean(recipe.easyblock, known, otherwise=hint)
        elif "easyblock" not in recipe.values:
            hint = f"name one, as in easyblock = '{USUAL_EASYBLOCK}', or {hint}"
        return recipe.diagnostic("easyblock", f"there is no easyblock {recipe.easyblock}", hint)

    def _is_the_sites(self, name: str) -> bool:
        return name in self._included or (name in self._entry_point_names and not _shipped_block(name))

    def _find(self, name: str) -> type[EasyBlock] | None:
        if name in self._included:
            return self._included[name]
        if shipped := _shipped_block(name):
            return shipped
        if name not in self._entry_point_names:
            return None
        self._cache.disable()  # Nothing tells when its code changes.
        block: type[EasyBlock] = entry_points()[name].load()
        return block

    @functools.cached_property
    def _entry_point_names(self) -> set[str]:
        return self._cache.get("entry points", None, lambda: set(entry_points()))

    def _declared_by(self, name: str) -> Declarations:
        if name and (block := self.find(name)):
            own = merged(block, "parameters")
            parameters = PARAMETERS | own
            return Declarations(
                exists=True,
                parameters=parameters,
                own_defaults={key: parameter.default for key, parameter in own.items()},
                source_lists={key: parameter for key, parameter in parameters.items() if parameter.as_source},
                source_urls=parameters["source_urls"].default,
                interpreter=block.interpreter,
                sourceless_with=block.sourceless_with,
                normalises_extension_names=block.normalises_extension_names,
                for_gpus_with=block.for_gpus_with,
                is_alias=block.is_alias,
                needs_sanity_check=all(getattr(block, each) is getattr(EasyBlock, each) for each in _SANITY_METHODS),
            )
        if name in SOURCES_READ_LIKE:
            similar = self.declarations(SOURCES_READ_LIKE[name])
            parameters = PARAMETERS | {"source_urls": similar.parameters["source_urls"]}
            return Declarations(
                parameters=parameters, source_lists=similar.source_lists, source_urls=similar.source_urls
            )
        machine, rows = os.uname().machine, NAMES_OF_ARCHITECTURES.get(name, ())
        return Declarations(
            templates=[(versions, template, words.get(machine, machine)) for versions, template, words in rows],
            extension_options=SOURCES_OF_EXTENSIONS.get(name, {}),
        )


def merged(block: type[EasyBlock], attribute: str) -> dict[str, Any]:
    """A dictionary that an easyblock declares, on top of those of its base classes."""
    return {key: value for base in reversed(block.__mro__) for key, value in vars(base).get(attribute, {}).items()}


@derived
def _easyblocks_named(recipe: Recipe) -> list[str]:
    return list(dict.fromkeys(part.easyblock for part in parts_of(recipe) if part.version))


@functools.cache
def _shipped() -> list[str]:
    return [name[:-3] for name in os.listdir(easyblocks.__path__[0]) if name.endswith(".py") and name[0] != "_"]


def _shipped_block(name: str) -> type[EasyBlock] | None:
    if (module := module_of(name)) not in _shipped():
        return None
    return next((block for block in _blocks_in(_import(module)) if block.__name__ == name), None)


def _import(name: str) -> ModuleType:
    return importlib.import_module(f"easyblocks.{name}")


def _blocks_in(module: ModuleType) -> list[type[EasyBlock]]:
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    return [each for each in classes if issubclass(each, EasyBlock)]


def included_files(pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(pattern, "*.py") if os.path.isdir(pattern) else pattern))


@functools.cache
def included_blocks(patterns: tuple[str, ...]) -> list[type[EasyBlock]]:
    if patterns:  # Python tells stale bytecode by size and by whole seconds, and so misses a quick edit.
        sys.dont_write_bytecode = True
    return [block for pattern in patterns for block in _from_files(pattern)]


def _from_files(pattern: str) -> Iterable[type[EasyBlock]]:
    import importlib.util

    if not (paths := included_files(pattern)):
        raise UsageError(f"include-easyblocks: no file matches {pattern}")
    for path in paths:
        spec = importlib.util.spec_from_file_location(f"included easyblock {path}", path)
        if not (spec and spec.loader):
            raise UsageError(f"include-easyblocks: {path} is not a Python file")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            raise UsageError(
                f"{path} cannot be loaded: {error!r}. An easyblock for bt imports buildtool.build.api."
            ) from None
        if not (blocks := _blocks_in(module)) and os.path.basename(path) != "__init__.py":
            raise UsageError(
                f"{path} has no subclass of buildtool.build.api.EasyBlock; one written for EasyBuild must be ported"
            )
        yield from blocks
