from collections.abc import Mapping
from typing import Any, ClassVar

from buildtool.build.api import DICTIONARY, FLAG, LIST, TEXT, TEXTS, Build, EasyBlock, Parameter, variable_name


class Bundle(EasyBlock):
    """A module that loads its dependencies, or several packages in one prefix."""

    parameters: ClassVar = {
        "components": Parameter(LIST, (), "Packages to build into the prefix, in order: `(name, version, {...})`."),
        "default_component_specs": Parameter(DICTIONARY, {}, "Parameters for every component."),
        "default_easyblock": Parameter(TEXT, None, "The easyblock of the components that have none of their own."),
        "sanity_check_all_components": Parameter(FLAG, False, "Run each component's own sanity check."),
        "sanity_check_components": Parameter(TEXTS, (), "Run those of these components."),
        "altroot": Parameter(TEXT, None, "The dependency whose prefix the bundle's `EBROOT` variable names."),
        "altversion": Parameter(TEXT, None, "The dependency whose version its `EBVERSION` variable has."),
    }

    def test(self, build: Build) -> None:
        if isinstance(build["runtest"], str) and not build["exts_list"]:  # Extensions inherit it, and run it.
            build.run(build["runtest"])

    def module_variables(self, build: Build) -> Mapping[str, str]:
        values = {"EBROOT": build.root(build["altroot"] or ""), "EBVERSION": build.version(build["altversion"] or "")}
        return {kind + variable_name(build.recipe.name): value for kind, value in values.items() if value}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {}
