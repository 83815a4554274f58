"""The variables that tell a build how to call each part of its toolchain, under EasyBuild's names."""

import os
from collections.abc import Sequence

from buildtool.toolchains.parts import LoadedBlas, LoadedFft, LoadedMpi, link_flags
from buildtool.toolchains.table import Compiler

_BLAS_NAMES = ("BLAS", "LAPACK", "BLAS_LAPACK")


def compiler_variables(compiler: Compiler) -> dict[str, str]:
    return {"CC": compiler.cc, "CXX": compiler.cxx, "F77": compiler.fc, "F90": compiler.fc, "FC": compiler.fc}


def search_variables(compiler: Compiler, roots: Sequence[str]) -> dict[str, str]:
    """Where the dependencies at these roots have headers and libraries, and the libraries that any program links."""
    return {
        "CPPFLAGS": " ".join(f"-I{root}/include" for root in roots if os.path.isdir(f"{root}/include")),
        "LDFLAGS": " ".join(f"-L{root}/lib" for root in roots if os.path.isdir(f"{root}/lib")),
        "LIBS": "-lm -lpthread",
        "FLIBS": link_flags(compiler.fortran_libraries),
    }


def mpi_variables(mpi: LoadedMpi, compiler: Compiler, usempi: bool) -> dict[str, str]:
    """The build variables for an MPI library.

    With `usempi`, the wrappers replace the compilers in `CC` and its like.
    """
    library = f"{mpi.root}/lib/lib{mpi.library}"
    variables = _directories("MPI", mpi.root) | {"MPI_LIB_SHARED": f"{library}.so", "MPI_LIB_STATIC": f"{library}.a"}
    wrappers = {"CC": mpi.cc, "CXX": mpi.cxx, "F77": mpi.f77, "F90": mpi.fc, "FC": mpi.fc}
    for name, program in compiler_variables(compiler).items():
        variables |= {f"MPI{name}": wrappers[name], mpi.compiler_variable.format(name): program}
        if usempi:
            variables |= {name: wrappers[name], f"{name}_SEQ": program}
    return variables


def blas_variables(blas: LoadedBlas, with_scalapack: bool) -> dict[str, str]:
    """Each list of libraries comes twice: the one with `_MT` in its name is for threaded programs."""
    serial = (*blas.libraries, *blas.runtime_libraries)
    variables: dict[str, str] = {}
    for suffix, libraries in (("", serial), ("_MT", (*serial, "pthread"))):
        for name in _BLAS_NAMES:
            variables |= _directories(name, blas.root, blas.headers) | _library_files(name + suffix, libraries)
        for name in (f"LIBBLAS{suffix}", f"LIBLAPACK{suffix}", f"LIBLAPACK{suffix}_ONLY"):
            variables[name] = link_flags(libraries)
        if with_scalapack:
            variables |= _directories("SCALAPACK", blas.scalapack_root)
            variables |= _library_files(f"SCALAPACK{suffix}", (*blas.scalapack_libraries, *libraries))
            variables[f"LIBSCALAPACK{suffix}"] = link_flags((*blas.scalapack_libraries, *libraries))
            variables[f"LIBSCALAPACK{suffix}_ONLY"] = link_flags((*blas.scalapack_libraries, *blas.runtime_libraries))
    return variables


def fft_variables(fft: LoadedFft, usempi: bool, openmp: bool) -> dict[str, str]:
    plain, threaded = fft.libraries, (*fft.libraries, "pthread")
    root = fft.root
    if usempi:
        plain, root = fft.mpi_libraries + plain, fft.mpi_root or root
    if openmp:
        threaded = fft.openmp_libraries + threaded
    variables = {"LIBFFT": link_flags(plain), "LIBFFT_MT": link_flags(threaded)}
    for name in ("FFT", "FFTW"):
        variables |= _directories(name, root) | _library_files(name, plain) | _library_files(name, threaded, "_MT")
    return variables


def _directories(name: str, root: str, headers: str = "include") -> dict[str, str]:
    return {f"{name}_INC_DIR": f"{root}/{headers}", f"{name}_LIB_DIR": f"{root}/lib"}


def _library_files(name: str, libraries: Sequence[str], suffix: str = "") -> dict[str, str]:
    return {
        f"{name}_{kind}_LIBS{suffix}": ",".join(f"lib{library}.{extension}" for library in libraries)
        for kind, extension in (("SHARED", "so"), ("STATIC", "a"))
    }
