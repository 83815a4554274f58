from collections.abc import Mapping
from typing import Any

from buildtool.build.api import Build
from easyblocks.cmakemake import CMakeMake
from easyblocks.openmpi import ON_ANY_NODE


class EB_ScaLAPACK(CMakeMake):
    """ScaLAPACK 2.1 and later, on the BLAS and LAPACK among its dependencies."""

    def definitions(self, build: Build) -> dict[str, str]:
        values = super().definitions(build) | {"SCALAPACK_BUILD_TESTS": "ON" if build["runtest"] else "OFF"}
        for name in ("OpenBLAS", "FlexiBLAS"):  # Without one, it would download a LAPACK.
            if root := build.root(name):
                values |= dict.fromkeys(("BLAS_LIBRARIES", "LAPACK_LIBRARIES"), f"{root}/lib/lib{name.lower()}.so")
        return values

    def test(self, build: Build) -> None:
        build.env |= ON_ANY_NODE
        super().test(build)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": [("lib/libscalapack.so", "lib/libscalapack.a")]}
