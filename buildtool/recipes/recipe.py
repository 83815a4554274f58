"""An evaluated, validated recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from buildtool.recipes.dependencies import Dependency, Toolchain
from buildtool.recipes.inputs import Patch, Source
from buildtool.recipes.parameters import Parameter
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
    places: Mapping[str, Place]
    templates: Mapping[str, str]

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
