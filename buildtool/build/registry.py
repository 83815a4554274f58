"""Find easyblocks: in the files that a site names, among those that ship, and through entry points."""

import functools
import glob
import importlib
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import ModuleType

import easyblocks
from buildtool.build.api import EasyBlock
from buildtool.cache import Cache
from buildtool.errors import Error, UsageError, did_you_mean
from buildtool.node.system import on_path
from buildtool.plan.checks import parameter_problems, template_problems
from buildtool.plan.plan import Problem
from buildtool.recipes.parameters import PARAMETERS, Parameter
from buildtool.recipes.parts import Part, as_recipe, parts_of
from buildtool.recipes.recipe import Recipe, derived
from buildtool.settings import Settings

ENTRY_POINTS = "buildtool.easyblocks"
_BROUGHT_BY = {"cargo": "Rust", "python3": "Python"}


class Registry:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._cache = cache
        self._always_needed = {"ccache"} if settings.use_ccache else set()
        self._accepted = settings.accept_eula_for
        self._on_host = functools.cache(lambda tool: on_path(tool, settings.host_path))
        self._asked_of_easyblocks = derived(self._ask_easyblocks)
        self._hooks = settings.hooks
        self._included = {block.__name__: block for block in included_blocks(settings.include_easyblocks)}
        self._code_of_block: dict[type[EasyBlock], str] = {}
        self.find = functools.cache(self._find)
        self.parameters = functools.cache(self._parameters)

    def create(self, recipe: Recipe) -> EasyBlock:
        if block := self.find(recipe.easyblock):
            return block()
        raise UsageError(self._lack(recipe).message)

    def recipe_of(self, recipe: Recipe, part: Part) -> Recipe:
        return as_recipe(recipe, part, self.parameters(part.easyblock) or PARAMETERS)

    def from_host(self, recipe: Recipe) -> list[str]:
        """The packages that it takes from the host where no dependency brings them."""
        interpreters = (block.interpreter for block in self._blocks_of(recipe))
        names = (*interpreters, *(each[0] for each in recipe["allow_system_deps"]))
        return [name for name in dict.fromkeys(names) if name and name != recipe.name]

    def compiles(self, recipe: Recipe) -> bool:
        return bool(recipe.sources and (block := self.find(recipe.easyblock)) and not block.prebuilt)

    def uses_resources(self, recipe: Recipe) -> bool:
        return any(block.uses_resources for block in self._blocks_of(recipe))

    def code_of(self, recipe: Recipe) -> dict[str, str]:
        """What identifies the code that builds it, under the words that a message has for each piece."""
        code = {"the hooks": self._code_of_hooks}
        for block in self._blocks_of(recipe):
            if block not in self._code_of_block:
                self._code_of_block[block] = self._identify(block)
            code[f"the easyblock {block.__name__}"] = self._code_of_block[block]
        return code

    def _blocks_of(self, recipe: Recipe) -> list[type[EasyBlock]]:
        return [block for name in _easyblocks_named(recipe) if (block := self.find(name))]

    def _identify(self, block: type[EasyBlock]) -> str:
        """The revisions of its classes that ship, and the content of the others."""
        classes = [each for each in block.__mro__ if each.__module__.partition(".")[0] not in sys.stdlib_module_names]
        shipped = [each for each in classes if each.__module__.partition(".")[0] in ("easyblocks", "buildtool")]
        revision = str(sum(vars(each).get("revision", 0) for each in shipped))
        if shipped == classes:
            return revision
        from buildtool.build.site_code import digest_of_code

        files = (sys.modules[each.__module__].__file__ for each in classes if each not in shipped)
        return f"{revision} {digest_of_code(filter(None, files))}"

    @functools.cached_property
    def _code_of_hooks(self) -> str:
        """What `on_parse` does shows in the parameters."""
        if not self._hooks:
            return ""
        from buildtool.build.hooks import load_hooks
        from buildtool.build.site_code import digest_of_code

        return digest_of_code([str(self._hooks)]) if load_hooks(self._hooks).keys() - {"on_parse"} else ""

    def problems(self, recipe: Recipe, planned: Collection[str]) -> Iterator[Problem]:
        """Those of the recipe and its parts. `planned` names the packages that may bring a tool."""
        problems, tools = self._asked_of_easyblocks(recipe)
        yield from problems
        block, accepted = self.find(recipe.easyblock), self._accepted
        if (
            block
            and block.eula
            and not (recipe["accept_eula"] or any(re.fullmatch(each, recipe.name) for each in accepted))
        ):
            message = f"{recipe.name} has licence terms that you must accept first: {block.eula}"
            yield Problem("eula", recipe.describe("name", message, f"if you do, add --accept-eula-for={recipe.name}"))
        for tool in sorted(tools | self._always_needed):
            if _BROUGHT_BY.get(tool, tool).lower() not in planned and not self._on_host(tool):
                message, hint = (
                    f"the build needs {tool}, which is not on PATH",
                    "have it installed, or add it to 'builddependencies'",
                )
                yield Problem("tool", recipe.describe("easyblock", message, hint))

    def _ask_easyblocks(self, recipe: Recipe) -> tuple[list[Problem], set[str]]:
        if not self.find(recipe.easyblock):
            return [self._lack(recipe)], set()
        parts = [self.recipe_of(recipe, part) for part in parts_of(recipe)[1:] if part.version]
        problems = [problem for part in parts for problem in (*parameter_problems(part), *template_problems(part))]
        tools = {"patch"} if any(not patch.copy for each in (recipe, *parts) for patch in each.patches) else set()
        for each in (recipe, *parts):
            if block := self.find(each.easyblock):
                try:
                    tools.update(block().tools(each))
                    problems += [
                        Problem("parameter", each.describe(parameter, message, near="".join(near)))
                        for parameter, message, *near in block().problems(each)
                    ]
                except Error:
                    raise
                except Exception as error:
                    from buildtool.build.site_errors import easyblock_failure

                    raise easyblock_failure(block, recipe.module, error) from None
        lacking = {each.easyblock: each for each in reversed(parts) if not self.find(each.easyblock)}
        return [*map(self._lack, lacking.values()), *problems], tools

    def _lack(self, recipe: Recipe) -> Problem:
        hint = "bring your own with --include-easyblocks"
        if not recipe.easyblock.startswith("EB_"):
            known = [*self._included, *(each.__name__ for name in _shipped() for each in _blocks_in(_import(name)))]
            hint = did_you_mean(recipe.easyblock, known, otherwise=hint)
        elif "easyblock" not in recipe.values:
            hint = f"name one, as in easyblock = 'ConfigureMake', or {hint}"
        return Problem("easyblock", recipe.describe("easyblock", f"there is no easyblock {recipe.easyblock}", hint))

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
