import re
import shlex
import shutil
from collections.abc import Iterable
from typing import ClassVar

from buildtool.build.api import FLAG, TEXT, Build, Parameter, Recipe, either
from easyblocks.configuremake import ConfigureMake


class CMakeMake(ConfigureMake):
    """Configure with CMake, build with make."""

    parameters: ClassVar = {
        "configure_cmd": Parameter(TEXT, "cmake", "The configure command. Any other gets none of the options below."),
        "srcdir": Parameter(TEXT, None, "Where CMakeLists.txt is, if not in the start directory."),
        "separate_build_dir": Parameter(either(FLAG, TEXT), True, "Build outside the source tree."),
        "build_type": Parameter(
            TEXT, "Release", "`CMAKE_BUILD_TYPE`; the toolchain options `noopt` and `debug` change the default."
        ),
        "build_shared_libs": Parameter(FLAG, None, "`BUILD_SHARED_LIBS`."),
        "generator": Parameter(TEXT, None, "The generator, for `-G`."),
        "install_libdir": Parameter(TEXT, "lib", "`CMAKE_INSTALL_LIBDIR`."),
        "install_target_subdir": Parameter(TEXT, "", "Install into this directory of the prefix."),
        "abs_path_compilers": Parameter(FLAG, False, "Give CMake the compilers by their full paths."),
        "allow_system_boost": Parameter(FLAG, False, "Let CMake find the host's Boost though one is a dependency."),
    }

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return [*super().tools(recipe), *["cmake"] * (recipe["configure_cmd"] == "cmake")]

    def definitions(self, build: Build) -> dict[str, str]:
        """CMake variables. One that the recipe's `configopts` sets is left to it."""
        values = {
            "CMAKE_INSTALL_PREFIX": str(build.prefix / build["install_target_subdir"]),
            "CMAKE_INSTALL_LIBDIR:PATH": build["install_libdir"],
            "CMAKE_BUILD_TYPE": build["build_type"],
            "CMAKE_VERBOSE_MAKEFILE": "ON",
            "CMAKE_FIND_USE_PACKAGE_REGISTRY": "OFF",
        }
        options = build["toolchainopts"]
        if "build_type" not in build.recipe.values and (options.get("noopt") or options.get("debug")):
            values["CMAKE_BUILD_TYPE"] = "Debug" if options.get("noopt") else "RelWithDebInfo"
        if options.get("pic"):
            values["CMAKE_POSITION_INDEPENDENT_CODE"] = "ON"
        if build.version("Python"):  # CMake would otherwise take the newest that it finds anywhere.
            python = shutil.which("python", path=build.env["PATH"]) or ""
            values |= {
                f"{each}_EXECUTABLE": python for each in ("PYTHON", "Python", f"Python{build.version('Python')[0]}")
            }
        if build["build_shared_libs"] is not None:
            values["BUILD_SHARED_LIBS"] = "ON" if build["build_shared_libs"] else "OFF"
        if (boost := build.root("Boost")) and not build["allow_system_boost"]:
            values |= {"BOOST_ROOT": boost, "Boost_NO_SYSTEM_PATHS": "ON"}
        for language, variable in (("C", "CC"), ("CXX", "CXX"), ("Fortran", "F90")):
            if build["abs_path_compilers"] and (
                path := shutil.which(build.env.get(variable, ""), path=build.env["PATH"])
            ):
                values[f"CMAKE_{language}_COMPILER"] = path
        return values

    def configure(self, build: Build) -> None:
        if separate := build["separate_build_dir"]:
            # Recipes reach it by this name.
            objects = build.build_dir / (separate if isinstance(separate, str) else "easybuild_obj")
            if separate is True:  # An earlier component may have left one.
                shutil.rmtree(objects, ignore_errors=True)
            build.enter(objects)
        if build["configure_cmd"] != "cmake":
            build.run(build["configure_cmd"], step="config")
            return
        words = ["cmake", *(["-G", build["generator"]] if build["generator"] else [])]
        for name, value in self.definitions(build).items():
            if value and not re.search(rf"-D ?{name.partition(':')[0]}[:=]", build["configopts"]):
                words.append(f"-D{name}={value}")
        build.run(shlex.join([*words, str(build.source_dir / (build["srcdir"] or ""))]), step="config")

    def test(self, build: Build) -> None:
        build.env["CTEST_OUTPUT_ON_FAILURE"] = "1"
        if build["runtest"] is True and not build["test_cmd"]:
            build.run("ctest --no-tests=error", step="test")
        else:
            super().test(build)
