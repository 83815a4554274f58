from collections.abc import Iterable
from typing import ClassVar

from buildtool.build.api import TEXT, Build, Parameter, Recipe, Source
from easyblocks.cargo import Cargo
from easyblocks.pythonbundle import PythonBundle


class CargoPythonBundle(PythonBundle):
    """Several Python packages, which share the bundle's crates."""

    parameters: ClassVar = {
        **Cargo.parameters,
        "exts_defaultclass": Parameter(TEXT, "CargoPythonPackage", "The easyblock of the extensions."),
        "default_easyblock": Parameter(TEXT, "CargoPythonPackage", "The easyblock of the components."),
    }
    tool_packages: ClassVar = Cargo.tool_packages

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return Cargo().tools(recipe)

    def extract(self, build: Build, source: Source) -> None:
        Cargo().extract(build, source)
