from collections.abc import Iterable

from buildtool.build.api import Build, Recipe
from easyblocks.cmakemake import CMakeMake
from easyblocks.pythonpackage import PythonPackage


class CMakePythonPackage(CMakeMake, PythonPackage):
    """A Python package that CMake builds and installs."""

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return [*CMakeMake.tools(self, recipe), *PythonPackage.tools(self, recipe)]

    def configure(self, build: Build) -> None:
        PythonPackage.configure(self, build)
        CMakeMake.configure(self, build)
