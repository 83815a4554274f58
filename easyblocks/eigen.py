from collections.abc import Mapping
from typing import Any

from buildtool.build.api import Build
from easyblocks.cmakemake import CMakeMake


class EB_Eigen(CMakeMake):
    """Eigen is headers, which recipes look for directly under include/."""

    def definitions(self, build: Build) -> dict[str, Any]:
        # Its tests are built only on request, but looking for what they need takes most of the time.
        return {**super().definitions(build), "INCLUDE_INSTALL_DIR:STRING": "include", "BUILD_TESTING": False}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["include/Eigen/Core", "include/Eigen/Dense"], "dirs": ["share/eigen3/cmake"]}
