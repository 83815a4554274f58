import re
import shlex
import shutil
from collections.abc import Iterable
from typing import Any, ClassVar

from buildtool.build import api
from buildtool.build.api import FLAG, TEXT, Build, Parameter, Recipe, either
from easyblocks.configuremake import ConfigureMake
from easyblocks.support.object_directory import unused_object_directory

_OUTSIDE_SYSTEM_PREFIXES = {"SYSCONFDIR": "etc", "LOCALSTATEDIR": "var", "RUNSTATEDIR": "var/run"}
"""The directories that GNUInstallDirs moves to /etc and /var when it takes the prefix for one of the system's."""
_SEARCHED = {"CMAKE_INCLUDE_PATH": "CPATH", "CMAKE_LIBRARY_PATH": "LD_LIBRARY_PATH"}
"""CMake's search paths, each with the variable in which modules name their directories."""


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
        tools = list(super().tools(recipe))
        if recipe["configure_cmd"] == "cmake":
            tools.append("cmake")
        return tools

    def definitions(self, build: Build) -> dict[str, Any]:
        """The CMake variables, as `cmake_options` takes them. Those that are empty or in `configopts` are left out."""
        prefix = build.prefix / build["install_target_subdir"]
        values: dict[str, Any] = {
            "CMAKE_INSTALL_PREFIX": str(prefix),
            "CMAKE_INSTALL_LIBDIR:PATH": build["install_libdir"] or None,
            "CMAKE_BUILD_TYPE": _build_type(build) or None,
            "CMAKE_VERBOSE_MAKEFILE": True,
            "CMAKE_FIND_USE_PACKAGE_REGISTRY": False,
        }
        if prefix.is_relative_to("/opt") or prefix.is_relative_to("/usr"):
            values |= {f"CMAKE_INSTALL_{name}": str(prefix / path) for name, path in _OUTSIDE_SYSTEM_PREFIXES.items()}
        if build.root("CUDA"):
            values |= _cuda_definitions(build)
        if build.toolchain.pic:
            values["CMAKE_POSITION_INDEPENDENT_CODE"] = True
        if build.version("Python"):  # CMake would otherwise take the newest that it finds anywhere.
            python = shutil.which("python", path=build.env["PATH"]) or ""
            values |= {
                f"{each}_EXECUTABLE": python for each in ("PYTHON", "Python", f"Python{build.version('Python')[0]}")
            }
        if build["build_shared_libs"] is not None:
            values["BUILD_SHARED_LIBS"] = bool(build["build_shared_libs"])
        if (boost := build.root("Boost")) and not build["allow_system_boost"]:
            values |= {"BOOST_ROOT": boost, "Boost_NO_SYSTEM_PATHS": True}
        for language, variable in (("C", "CC"), ("CXX", "CXX"), ("Fortran", "F90")):
            if build["abs_path_compilers"] and (
                path := shutil.which(build.env.get(variable, ""), path=build.env["PATH"])
            ):
                values[f"CMAKE_{language}_COMPILER"] = path
        return values

    def configure(self, build: Build) -> None:
        for own, usual in _SEARCHED.items():
            _extend_path(build, own, build.env.get(usual, "").split(":"))
        if named := re.findall(r"(?:^|\s)-I(\S+)", build.env.get("CPPFLAGS", "")):
            _extend_path(build, "CMAKE_INCLUDE_PATH", named)
        if separate := build["separate_build_dir"]:
            build.enter(build.build_dir / separate if isinstance(separate, str) else unused_object_directory(build))
        if build["configure_cmd"] != "cmake":
            build.run(build["configure_cmd"], step="config")
            return
        definitions = {
            name: value
            for name, value in self.definitions(build).items()
            if value != "" and not re.search(rf"-D ?{name.partition(':')[0]}[:=]", build["configopts"])
        }
        cmake = shlex.join(["cmake", "-G", build["generator"]]) if build["generator"] else "cmake"
        source = shlex.quote(str(build.source_dir / (build["srcdir"] or "")))
        build.run(" ".join(filter(None, [cmake, api.cmake_options(definitions), source])), step="config")

    def test(self, build: Build) -> None:
        build.env["CTEST_OUTPUT_ON_FAILURE"] = "1"
        if build["runtest"] is True and not build["test_cmd"]:
            build.run("ctest --no-tests=error", step="test")
        else:
            super().test(build)


def _extend_path(build: Build, variable: str, directories: Iterable[str]) -> None:
    """Append to a search path the directories that it lacks."""
    entries = dict.fromkeys(filter(None, (*build.env.get(variable, "").split(":"), *directories)))
    if entries:
        build.env[variable] = ":".join(entries)


def _cuda_definitions(build: Build) -> dict[str, Any]:
    """nvcc would otherwise call the `gcc` beside it or on PATH, and a project may set its own architectures."""
    return {
        "CMAKE_CUDA_COMPILER": shutil.which("nvcc", path=build.env["PATH"]),
        "CMAKE_CUDA_HOST_COMPILER": shutil.which(build.env.get("CXX", "g++"), path=build.env["PATH"]),
        "CMAKE_CUDA_ARCHITECTURES": build.env.get("CUDAARCHS"),
    }


def _build_type(build: Build) -> str | None:
    if "build_type" not in build.recipe.values:
        if build.toolchain.optimization == 0:
            return "Debug"
        if build.toolchain.debug:
            return "RelWithDebInfo"
    build_type: str | None = build["build_type"]
    return build_type
