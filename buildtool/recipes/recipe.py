"""An evaluated, validated recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from buildtool.recipes.dependencies import Dependency, Toolchain
from buildtool.recipes.inputs import Patch, Source
from buildtool.recipes.parameters import STEP_OPTIONS, Parameter
from buildtool.recipes.places import Place, RecipeFile
from buildtool.recipes.templates import fill


@dataclass(frozen=True, eq=False)
class Recipe:
    file: RecipeFile
    name: str
    version: str
    versionsuffix: str
    toolchain: Toolchain
    module: str
    easyblock: str
    sources: tuple[Source, ...]
    patches: tuple[Patch, ...]
    dependencies: tuple[Dependency, ...]
    builddependencies: tuple[Dependency, ...]
    parameters: Mapping[str, Parameter]
    """The common ones and its easyblock's."""
    values: Mapping[str, Any]
    """What the recipe sets, with templates not yet filled."""
    places: Mapping[str, Place | None]
    templates: Mapping[str, str]
    tried_from: "Recipe | None" = None
    """The recipe that a `--try-*` option made this one from."""

    @property
    def is_alias(self) -> bool:
        """It installs nothing, and is another name for the module of its one dependency."""
        return self.easyblock == "ModuleRC"

    @property
    def iterated(self) -> dict[str, list[str]]:
        """The options that are lists, with one item for each round of building."""
        return {name: list(value) for name in STEP_OPTIONS if not isinstance(value := self.values.get(name, ""), str)}

    def rounds(self) -> list["Recipe"]:
        iterated = {name: values or [""] for name, values in self.iterated.items()}
        return [
            replace(self, values={**self.values, **{name: each[index % len(each)] for name, each in iterated.items()}})
            for index in range(max(map(len, iterated.values()), default=1))
        ]

    @property
    def path(self) -> Path:
        return self.file.path

    def __getitem__(self, parameter: str) -> Any:
        return self.get(parameter, {})

    def get(self, parameter: str, build_templates: Mapping[str, str]) -> Any:
        """A parameter's value or default, with the templates filled."""
        value = self.values[parameter] if parameter in self.values else self.parameters[parameter].default
        return fill(value, {**self.templates, **build_templates} if build_templates else self.templates)

    def describe(self, parameter: str, message: str, hint: str = "", *, near: str = "") -> str:
        """A message that points at a parameter, or at the text `near` in its value."""
        return self.file.describe(self.file.find(near, self.places.get(parameter)), message, hint)
