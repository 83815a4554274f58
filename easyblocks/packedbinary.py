from typing import ClassVar

from buildtool.build.api import FLAG, Build, Parameter
from easyblocks.binary import Binary


class PackedBinary(Binary):
    """Unpack the sources, and copy what each holds to the prefix."""

    parameters: ClassVar = {"extract_sources": Parameter(FLAG, True, "Unpack the sources first.")}

    def install(self, build: Build) -> None:
        build.cwd = build.cwd if build["start_dir"] else build.build_dir
        super().install(build)

    def copy_files(self, build: Build) -> None:
        if build.build_dir == build.prefix:
            return
        tops = [build.source_dir] if build["start_dir"] else sorted(build.build_dir.iterdir())
        for top in tops:
            build.copy(top, build.prefix if top.is_dir() else build.prefix / top.name)
