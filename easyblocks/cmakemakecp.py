from typing import Any

from buildtool.build.api import Build
from easyblocks.cmakemake import CMakeMake
from easyblocks.makecp import MakeCp


class CMakeMakeCp(CMakeMake, MakeCp):
    """Configure with CMake, build with make, and copy the results."""

    def definitions(self, build: Build) -> dict[str, Any]:
        # What is copied out of the build tree would keep that tree in its RPATH.
        return {**super().definitions(build), "CMAKE_SKIP_RPATH": True}
