import re
import shlex
from collections.abc import Iterable
from typing import ClassVar

from buildtool.build.api import FLAG, TEXT, Build, EasyBlock, Parameter, Recipe
from easyblocks.support.jobs import run_ninja
from easyblocks.support.object_directory import unused_object_directory


class MesonNinja(EasyBlock):
    """Configure with Meson, build with Ninja."""

    parameters: ClassVar = {
        "configure_cmd": Parameter(TEXT, "meson", "The configure command."),
        "build_cmd": Parameter(TEXT, "ninja", "The build command."),
        "install_cmd": Parameter(TEXT, "ninja", "The command that is given `install`."),
        "build_dir": Parameter(TEXT, None, "Where to build."),
        "separate_build_dir": Parameter(FLAG, True, "Build outside the source tree."),
        "build_type": Parameter(TEXT, None, "Meson's `buildtype`; by default it follows `toolchainopts`."),
        "ndebug": Parameter(FLAG, True, "Turn assertions off."),
    }

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return {"meson", "ninja"} & {recipe["configure_cmd"], recipe["build_cmd"]}

    def configure(self, build: Build) -> None:
        toolchain = build.toolchain
        # Meson's own default has debug symbols. Projects ask for that option, so it is never turned off here.
        kind = [f"-Doptimization={toolchain.optimization}", *(["-Ddebug=true"] if toolchain.debug else [])]
        words = [
            *([f"--buildtype={build['build_type']}"] if build["build_type"] else kind),
            f"-Db_ndebug={str(build['ndebug']).lower()}",
            "-Dlibdir=lib",
            "-Dwrap_mode=nodownload",
        ]
        own = re.findall(r"(?:-D ?|--)([\w-]+)", build["configopts"].replace("wrap-mode", "wrap_mode"))
        if "--buildtype" in build["configopts"]:
            own += ["optimization", "debug"]
        words = [word for word in words if re.split("=", word.removeprefix("-D").lstrip("-"))[0] not in own]
        if build["separate_build_dir"]:
            build.enter(unused_object_directory(build))
        directory = build["build_dir"] or ("." if build["separate_build_dir"] else "build")
        command = shlex.join(["setup", f"--prefix={build.prefix}", *words, directory, str(build.source_dir)])
        build.run(f"{build['configure_cmd']} {command}", step="config")
        build.cwd /= directory

    def compile(self, build: Build) -> None:
        run_ninja(build, build["build_cmd"], "-v", step="build")

    def test(self, build: Build) -> None:
        build.run("meson test --print-errorlogs" if build["runtest"] is True else build["runtest"], step="test")

    def install(self, build: Build) -> None:
        run_ninja(build, build["install_cmd"], "install", step="install")
