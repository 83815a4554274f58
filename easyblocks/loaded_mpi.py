"""The MPI library of a build, for the easyblocks that link to one."""

from collections.abc import Mapping

from buildtool.build.api import MPI_LIBRARIES, Build


def mpi_name(build: Build) -> str | None:
    """The name of the toolchain's MPI, or else of one among the dependencies."""
    if build.toolchain.mpi:
        return build.toolchain.mpi.name
    return next((name for name in MPI_LIBRARIES if build.dependency(name)), None)


def mpi_test_environment(build: Build) -> Mapping[str, str]:
    """The variables that let that MPI start a test's ranks on any node. Empty without an MPI."""
    name = mpi_name(build)
    return MPI_LIBRARIES[name].test_environment if name else {}
