"""Find easyblocks: in the files that a site names, among those that ship, and through entry points."""

import functools
import glob
import importlib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType

import easyblocks
from buildtool.base.answer_cache import Cache
from buildtool.base.errors import UsageError, did_you_mean
from buildtool.build.api import EasyBlock
from buildtool.recipes.extensions import Part, as_recipe, parts_of
from buildtool.recipes.parameters import PARAMETERS, Parameter
from buildtool.recipes.recipe import Recipe, derived
from buildtool.settings.values import Settings

ENTRY_POINTS = "buildtool.easyblocks"


class Registry:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._cache = cache
        self._included = {block.__name__: block for block in included_blocks(settings.include_easyblocks)}
        self.find = functools.cache(self._find)
        self.parameters = functools.cache(self._parameters)

    def create(self, recipe: Recipe) -> EasyBlock:
        if block := self.find(recipe.easyblock):
            return block()
        raise UsageError(self.explain_lack(recipe))

    def recipe_of(self, recipe: Recipe, part: Part) -> Recipe:
        return as_recipe(recipe, part, self.parameters(part.easyblock) or PARAMETERS)

    def from_host(self, recipe: Recipe) -> list[str]:
        """The packages that it takes from the host where no dependency brings them."""
        interpreters = (block.interpreter for block in self.blocks_of(recipe))
        names = (*interpreters, *(each[0] for each in recipe["allow_system_deps"]))
        return [name for name in dict.fromkeys(names) if name and name != recipe.name]

    def compiles(self, recipe: Recipe) -> bool:
        return bool(recipe.sources and (block := self.find(recipe.easyblock)) and not block.prebuilt)

    def uses_resources(self, recipe: Recipe) -> bool:
        return any(block.uses_resources for block in self.blocks_of(recipe))

    def blocks_of(self, recipe: Recipe) -> list[type[EasyBlock]]:
        return [block for name in _easyblocks_named(recipe) if (block := self.find(name))]

    def explain_lack(self, recipe: Recipe) -> str:
        hint = "bring your own with --include-easyblocks"
        if not recipe.easyblock.startswith("EB_"):
            known = [*self._included, *(each.__name__ for name in _shipped() for each in _blocks_in(_import(name)))]
            hint = did_you_mean(recipe.easyblock, known, otherwise=hint)
        elif "easyblock" not in recipe.values:
            hint = f"name one, as in easyblock = 'ConfigureMake', or {hint}"
        return recipe.describe("easyblock", f"there is no easyblock {recipe.easyblock}", hint)

    def _find(self, name: str) -> type[EasyBlock] | None:
        if name in self._included:
            return self._included[name]
        if (module := re.sub("_(underscore|minus|period)_", "_", name.lower().removeprefix("eb_"))) in _shipped():
            return next((block for block in _blocks_in(_import(module)) if block.__name__ == name), None)
        if name not in self._cache.get("entry points", None, lambda: set(_entry_points())):
            return None
        self._cache.disable()  # Nothing tells when its code changes.
        block: type[EasyBlock] = _entry_points()[name].load()
        return block

    def _parameters(self, name: str) -> Mapping[str, Parameter] | None:
        if not (block := self.find(name)):
            return None
        return PARAMETERS | {
            key: value for base in reversed(block.__mro__) for key, value in vars(base).get("parameters", {}).items()
        }


@derived
def _easyblocks_named(recipe: Recipe) -> list[str]:
    return list(dict.fromkeys(part.easyblock for part in parts_of(recipe) if part.version))


@functools.cache
def _shipped() -> list[str]:
    return [name[:-3] for name in os.listdir(easyblocks.__path__[0]) if name.endswith(".py") and name[0] != "_"]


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


@functools.cache
def _entry_points() -> dict[str, "importlib.metadata.EntryPoint"]:
    import importlib.metadata

    return {point.name: point for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}
