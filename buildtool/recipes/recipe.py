"""An evaluated, validated recipe."""

from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

from buildtool.base.diagnostics import Diagnostic, Place, RecipeFile
from buildtool.base.frozen import Frozen
from buildtool.recipes.declarations import Declarations, Easyblocks
from buildtool.recipes.dependencies import Dependency, ToolchainName
from buildtool.recipes.inputs import Patch, Source
from buildtool.recipes.parameters import PARAMETERS, STEP_OPTIONS, Parameter
from buildtool.recipes.templates import fill


class Recipe(Frozen):
    file: RecipeFile
    name: str
    version: str
    versionsuffix: str
    toolchain: ToolchainName
    module: str
    easyblock: str
    is_alias: bool
    """Whether it installs nothing, and is another name for the module of its one dependency."""
    sources: tuple[Source, ...]
    patches: tuple[Patch, ...]
    dependencies: tuple[Dependency, ...]
    builddependencies: tuple[Dependency, ...]
    own_defaults: Mapping[str, Any]
    """The defaults of its easyblock's parameters. With them, a cached recipe is read without loading the easyblock."""
    easyblocks: Easyblocks
    """What its easyblock, and those of its components and extensions, are looked up in."""
    values: Mapping[str, Any]
    """What the recipe sets, with templates not yet filled."""
    places: Mapping[str, Place | None]
    templates: Mapping[str, str]
    tried_from: "Recipe | None" = None
    """The recipe that a `--try-*` option made this one from."""
    listed_at: Place | None = None
    """Where the list that has it begins, if it is a component or an extension."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getstate__(self) -> dict[str, Any]:
        """What belongs to easyblocks is code, so it is left out of a pickle. `attach` puts it back."""
        return {name: value for name, value in vars(self).items() if name != "easyblocks"}

    def attach(self, easyblocks: Easyblocks) -> None:
        """Complete a recipe that comes from a pickle."""
        vars(self).update(easyblocks=easyblocks)

    @cached_property
    def derived(self) -> dict[str, Any]:
        """The results of `derived` functions, which are cached with the recipe."""
        return {}

    @property
    def declarations(self) -> Declarations:
        """What its easyblock declares."""
        return self.easyblocks.declarations(self.easyblock)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """The common parameters and its easyblock's."""
        return self.declarations.parameters

    @property
    def iterated(self) -> dict[str, list[str]]:
        """The options that are lists, with one item for each round of building."""
        return {name: list(value) for name in STEP_OPTIONS if not isinstance(value := self.values.get(name, ""), str)}

    def rounds(self) -> list["Recipe"]:
        """One recipe for each round of building, with that round's item of each list of options."""
        iterated = {name: values or [""] for name, values in self.iterated.items()}
        return [
            self.replace(values={**self.values, **{name: each[index % len(each)] for name, each in iterated.items()}})
            for index in range(max(map(len, iterated.values()), default=1))
        ]

    def most_jobs(self, available: int) -> int:
        """How many of these jobs its build can stand. A `maxparallel` of 0 or False means one."""
        most = self["maxparallel"]
        return available if most is None else min(available, max(1, int(most)))

    @property
    def path(self) -> Path:
        return self.file.path

    def __getitem__(self, parameter: str) -> Any:
        return self.get(parameter, {})

    def get(self, parameter: str, build_templates: Mapping[str, str]) -> Any:
        """A parameter's value or default, with the templates filled."""
        if parameter in self.values:
            value = self.values[parameter]
        elif parameter in self.own_defaults:
            value = self.own_defaults[parameter]
        else:
            value = PARAMETERS[parameter].default
        return fill(value, {**self.templates, **build_templates} if build_templates else self.templates)

    def diagnostic(self, parameter: str, message: str, hint: str = "", *, near: str = "") -> Diagnostic:
        """A message that points at a parameter, or at the text `near` in its value."""
        start = self.file.find(self.name, self.listed_at) if self.listed_at else self.places.get(parameter)
        return Diagnostic(self.file, self.file.find(near, start), message, hint)

    def describe(self, parameter: str, message: str, hint: str = "", *, near: str = "") -> str:
        """The `diagnostic` as text."""
        return str(self.diagnostic(parameter, message, hint, near=near))


_T = TypeVar("_T")


def derived(function: Callable[[Recipe], _T]) -> Callable[[Recipe], _T]:
    """Keep a function's result with the recipe. It must not look at anything else, such as a file or a setting."""

    @wraps(function)
    def remembering(recipe: Recipe) -> _T:
        if (name := function.__qualname__) not in recipe.derived:
            recipe.derived[name] = function(recipe)
        result: _T = recipe.derived[name]
        return result

    return remembering
