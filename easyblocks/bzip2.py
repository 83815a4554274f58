from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, Build, Parameter
from easyblocks.configuremake import ConfigureMake


class EB_bzip2(ConfigureMake):
    """bzip2 has no configure, and a second makefile for its shared library."""

    parameters: ClassVar = {"with_shared_libs": Parameter(FLAG, True, "Build libbz2.so too.")}

    def configure(self, build: Build) -> None:
        pass

    def compile(self, build: Build) -> None:
        variables = 'CC="$CC" CFLAGS="${CFLAGS:--O2} -fPIC -D_FILE_OFFSET_BITS=64"'
        build.run(f"make {variables}", step="build", parallel=True)
        if build["with_shared_libs"]:
            build.run(f"make -f Makefile-libbz2_so {variables}", step="build", parallel=True)

    def install(self, build: Build) -> None:
        build.run(f"make install PREFIX={build.prefix}", step="install")
        if build["with_shared_libs"]:
            library = f"libbz2.so.{build.recipe.version}"
            build.copy(build.cwd / library, build.prefix / "lib" / library)
            for name in ("libbz2.so", "libbz2.so.1", build.fill("libbz2.so.%(version_major_minor)s")):
                build.link(f"lib/{name}", library)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        shared = ["lib/libbz2.so"] if build["with_shared_libs"] else []
        return {"files": ["bin/bzip2", "bin/bunzip2", "bin/bzcat", "include/bzlib.h", "lib/libbz2.a", *shared]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return ["echo whole | bzip2 | bunzip2 | grep whole"]
