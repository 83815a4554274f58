from collections.abc import Mapping
from typing import Any

from buildtool.build.api import Build
from easyblocks.cmakemake import CMakeMake
from easyblocks.loaded_mpi import mpi_test_environment


class EB_ScaLAPACK(CMakeMake):
    """ScaLAPACK 2.1 and later, on the BLAS and LAPACK among its dependencies."""

    def definitions(self, build: Build) -> dict[str, Any]:
        values = super().definitions(build) | {"SCALAPACK_BUILD_TESTS": bool(build["runtest"])}
        if blas := build.toolchain.available_blas:  # Without one, it would download a LAPACK.
            values |= dict.fromkeys(("BLAS_LIBRARIES", "LAPACK_LIBRARIES"), blas.shared_libraries)
        return values

    def test(self, build: Build) -> None:
        build.env |= mpi_test_environment(build)
        super().test(build)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": [("lib/libscalapack.so", "lib/libscalapack.a")]}
