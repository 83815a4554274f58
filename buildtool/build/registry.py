"""Find easyblocks: in the files that a site names, among those that ship, and through entry points."""

import functools
import glob
import importlib
import importlib.util
import os
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType

import easyblocks
from buildtool.build.api import EasyBlock
from buildtool.errors import UsageError, did_you_mean
from buildtool.plan.plan import Problem
from buildtool.recipes.parameters import Parameter
from buildtool.recipes.recipe import Recipe
from buildtool.settings import Settings

ENTRY_POINTS = "buildtool.easyblocks"


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._path = settings.environ.get("PATH", os.defpath)
        self._included = {
            block.__name__: block for pattern in settings.include_easyblocks for block in _from_files(pattern)
        }
        self.find = functools.cache(self._find)
        self.parameters = functools.cache(self._parameters)

    def create(self, recipe: Recipe) -> EasyBlock:
        if block := self.find(recipe.easyblock):
            return block()
        raise UsageError(next(self.problems(recipe)).message)

    def problems(self, recipe: Recipe) -> Iterator[Problem]:
        import shutil

        if not (block := self.find(recipe.easyblock)):
            known = [*self._included, *(each.__name__ for name in _shipped() for each in _blocks_in(_import(name)))]
            named = "easyblock" in recipe.values
            advice = (
                "bring your own with --include-easyblocks" if named else "name one, as in easyblock = 'ConfigureMake'"
            )
            hint = did_you_mean(recipe.easyblock, known, otherwise=advice) if named else advice
            yield Problem("easyblock", recipe.describe("easyblock", f"there is no easyblock {recipe.easyblock}", hint))
            return
        # Only a dependency with the tool's name is sure to bring it; so is a toolchain.
        brought = {each.name.lower() for each in (*recipe.dependencies, *recipe.builddependencies)}
        for tool in (*block().tools(recipe), *["patch"] * any(not patch.copy for patch in recipe.patches)):
            if tool not in brought and not shutil.which(tool, path=self._path):
                hint = "have it installed, or add it to 'builddependencies'"
                yield Problem(
                    "tool", recipe.describe("easyblock", f"the build needs {tool}, which is not on PATH", hint)
                )

    def _find(self, name: str) -> type[EasyBlock] | None:
        if name in self._included:
            return self._included[name]
        if (module := name.lower().removeprefix("eb_")) in _shipped():
            return next((block for block in _blocks_in(_import(module)) if block.__name__ == name), None)
        return _from_entry_point(name)

    def _parameters(self, name: str) -> Mapping[str, Parameter] | None:
        if not (block := self.find(name)):
            return None
        return {
            key: value for base in reversed(block.__mro__) for key, value in vars(base).get("parameters", {}).items()
        }


@functools.cache
def _shipped() -> list[str]:
    return [name[:-3] for name in os.listdir(easyblocks.__path__[0]) if name.endswith(".py") and name[0] != "_"]


def _import(name: str) -> ModuleType:
    return importlib.import_module(f"easyblocks.{name}")


def _blocks_in(module: ModuleType) -> list[type[EasyBlock]]:
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    return [each for each in classes if issubclass(each, EasyBlock)]


def _from_files(pattern: str) -> Iterable[type[EasyBlock]]:
    if not (paths := sorted(glob.glob(os.path.join(pattern, "*.py") if os.path.isdir(pattern) else pattern))):
        raise UsageError(f"include-easyblocks: no file matches {pattern}")
    for path in paths:
        spec = importlib.util.spec_from_file_location(f"included easyblock {path}", path)
        if not (spec and spec.loader):
            raise UsageError(f"include-easyblocks: {path} is not a Python file")
        module = importlib.util.module_from_spec(spec)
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


def _from_entry_point(name: str) -> type[EasyBlock] | None:
    return _entry_points()[name].load() if name in _entry_points() else None
