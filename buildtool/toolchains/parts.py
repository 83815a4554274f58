"""The parts of a toolchain as one build finds them: a row of the table, with its install's root and version.

The root and the version are empty where the package is not loaded, as after `--filter-deps`.
"""

from collections.abc import Iterable

from buildtool.toolchains.table import Blas, Compiler, Fft, Mpi


class LoadedCompiler(Compiler):
    """The compiler of a build. Its programs are the compilers themselves, also where `$CC` is an MPI wrapper."""

    root: str = ""
    version: str = ""


class LoadedMpi(Mpi):
    """The MPI library of a build."""

    root: str = ""
    version: str = ""


class LoadedBlas(Blas):
    """The BLAS and LAPACK of a build."""

    root: str = ""
    version: str = ""
    runtime_libraries: tuple[str, ...] = ()
    """The compiler's libraries that it must be linked with."""
    scalapack_root: str = ""

    @property
    def link_flags(self) -> str:
        """The `-l` flags that link it."""
        return link_flags((*self.libraries, *self.runtime_libraries))

    @property
    def shared_libraries(self) -> tuple[str, ...]:
        """The full paths of its own shared libraries."""
        return tuple(f"{self.root}/lib/lib{name}.so" for name in self.libraries)


class LoadedFft(Fft):
    """The FFT library of a build."""

    root: str = ""
    version: str = ""
    mpi_root: str = ""
    """The root of its `mpi_package`."""

    @property
    def link_flags(self) -> str:
        """The `-l` flags that link its serial library."""
        return link_flags(self.libraries)


def link_flags(libraries: Iterable[str]) -> str:
    return " ".join(f"-l{name}" for name in libraries)
