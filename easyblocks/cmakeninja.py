from collections.abc import Iterable
from typing import ClassVar

from buildtool.build.api import TEXT, TEXT_OR_TEXTS, Build, Parameter, Recipe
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
        "build_cmd_targets": Parameter(TEXT_OR_TEXTS, "", "No effect, as in EasyBuild: name targets in `buildopts`."),
    }
    driver = "ninja"
    tests_by_default = True

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return [*super().tools(recipe), "ninja"]

    def compile(self, build: Build) -> None:
        self.make(build, "")

    def make(self, build: Build, target: str) -> None:
        run_ninja(build, build["build_cmd"], f"-v {target}", step="build")

    def test(self, build: Build) -> None:
        """As in EasyBuild, `runtest = True` starts no CTest: the tests are a target in `runtest` or `testopts`."""
        if isinstance(build["runtest"], str) or build["test_cmd"]:
            super().test(build)
        elif build["pretestopts"] or build["testopts"]:
            build.run(self.driver, step="test")

    def install(self, build: Build) -> None:
        run_ninja(build, build["install_cmd"], "install", step="install")
