from collections.abc import Iterable
from typing import ClassVar

from buildtool.build.api import TEXT, Build, Parameter, Recipe
from easyblocks.cmakemake import CMakeMake
from easyblocks.support.jobs import run_ninja


class CMakeNinja(CMakeMake):
    """Configure with CMake, build with Ninja."""

    parameters: ClassVar = {
        "generator": Parameter(TEXT, "Ninja", "The generator, for `-G`."),
        "build_cmd": Parameter(TEXT, "ninja", "The build command."),
        "install_cmd": Parameter(TEXT, "ninja", "The command that is given `install`."),
        "build_dir": Parameter(
            TEXT, None, "No effect, as in EasyBuild: see `separate_build_dir`.", affects_install=False
        ),
    }
    driver = "ninja"

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return [*super().tools(recipe), "ninja"]

    def make(self, build: Build, target: str) -> None:
        run_ninja(build, build["build_cmd"], f"-v {target}", step="build")

    def install(self, build: Build) -> None:
        run_ninja(build, build["install_cmd"], "install", step="install")
