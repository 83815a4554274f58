from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, Build, EasyBlock, Parameter, Recipe


class ModuleRC(EasyBlock):
    """A second name for the module of its one dependency, as Java/17 is for Java/17.0.15."""

    parameters: ClassVar = {
        "check_version": Parameter(
            FLAG, True, "The dependency's version must start with this one.", affects_install=False
        )
    }
    is_alias = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        if [each.name for each in recipe.dependencies] != [recipe.name]:
            yield "dependencies", f"a ModuleRC needs exactly one dependency, on another version of {recipe.name}"
        elif recipe["check_version"] and not recipe.dependencies[0].version.startswith(recipe.version):
            yield (
                "dependencies",
                f"its version does not start with {recipe.version}; if meant, set check_version = False",
            )

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {}
