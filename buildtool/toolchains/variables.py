"""The variables that a toolchain gives a build: compilers, their flags, and how to link MPI, BLAS and FFTW."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from buildtool.recipes.recipe import Recipe

BUILDABLE: dict[str, tuple[str, ...]] = {
    "GCCcore": (),
    "GCC": (),
    "gompi": ("mpi",),
    "gfbf": ("blas", "fft"),
    "foss": ("mpi", "blas", "fft"),
}
"""The toolchains that bt builds with, beside the system's, and what each has on top of GCC."""

_COMPILERS = {"CC": "gcc", "CXX": "g++", "F77": "gfortran", "F90": "gfortran", "FC": "gfortran"}
_MPI_COMPILERS = {"gcc": "mpicc", "g++": "mpicxx", "gfortran": "mpifort"}
_LEVELS = {"noopt": "-O0", "lowopt": "-O1", "defaultopt": "-O2", "opt": "-O3"}
_PRECISIONS = {
    "strict": "-mieee-fp -mno-recip",
    "precise": "-mno-recip",
    "loose": "-fno-math-errno -mrecip -mno-ieee-fp",
    "veryloose": "-fno-math-errno -mrecip=all -mno-ieee-fp",
}
_SWITCHES = {
    "debug": "-g",
    "ieee": "-mieee-fp -fno-trapping-math",
    "verbose": "-v",
    "pic": "-fPIC",
    "shared": "-shared",
    "static": "-static",
    "unroll": "-funroll-loops",
}
_FORTRAN_SWITCHES = {"i8": "-fdefault-integer-8", "r8": "-fdefault-real-8 -fdefault-double-8", "f2c": "-ff2c"}
_FLAGS = ("CFLAGS", "CXXFLAGS", "FFLAGS", "F90FLAGS", "FCFLAGS")
OPTIONS = (
    *(*_LEVELS, *_PRECISIONS, *_SWITCHES, *_FORTRAN_SWITCHES, *(f"extra_{name.lower()}" for name in _FLAGS)),
    *("cstd", "defaultprec", "openmp", "optarch", "rpath", "usempi", "vectorize"),
)


def cpu_flags(recipe: Recipe, optarch: str | None) -> str:
    """Those that say which CPU the recipe is built for. The system toolchain has none.

    Where `extra_cflags` and its like add some, there is a line for each language that differs.
    """
    if recipe.toolchain.name not in BUILDABLE:
        return ""
    options = recipe["toolchainopts"]
    common, lines = _architecture_flags(options, optarch), []
    for name in _FLAGS:
        extra = [flag for flag in _extra_flags(options, name).split() if flag.startswith("-m")]
        lines.append(" ".join([common, *extra]))
    return "\n".join(dict.fromkeys(lines))


def _extra_flags(options: Mapping[str, Any], variable: str) -> str:
    return str(options.get(f"extra_{variable.lower()}") or "")


def _architecture_flags(options: Mapping[str, Any], optarch: str | None) -> str:
    """A recipe's own flags come before the site's."""
    wanted, x86 = options.get("optarch", True), os.uname().machine == "x86_64"
    if isinstance(wanted, str):
        return wanted if wanted.startswith("-") else f"-{wanted}"
    if optarch == "GENERIC":
        return f"{'-march=x86-64' if x86 else '-mcpu=generic'} -mtune=generic"
    return "" if not wanted else optarch or ("-march=native" if x86 else "-mcpu=native")


def toolchain_variables(
    toolchain: str, options: Mapping[str, Any], optarch: str | None, env: Mapping[str, str], roots: Iterable[str]
) -> dict[str, str]:
    """`env` has the dependencies loaded, and `roots` are the prefixes of the direct ones."""
    parts, roots = BUILDABLE[toolchain], list(roots)
    variables = {
        **_COMPILERS,
        **_flags(options, optarch),
        "CPPFLAGS": " ".join(f"-I{root}/include" for root in roots if os.path.isdir(f"{root}/include")),
        "LDFLAGS": " ".join(f"-L{root}/lib" for root in roots if os.path.isdir(f"{root}/lib")),
        "LIBS": "-lm -lpthread",
        "FLIBS": "-lgfortran",
    }
    if "mpi" in parts:
        variables |= _mpi(bool(options.get("usempi")), env.get("EBROOTOPENMPI", ""))
    if "blas" in parts:
        variables |= _linear_algebra(env, "mpi" in parts)
    if "fft" in parts:
        variables |= _fourier(env, options)
    return variables


def _flags(options: Mapping[str, Any], optarch: str | None) -> dict[str, str]:
    def chosen(table: Mapping[str, str]) -> list[str]:
        return [flags for option, flags in table.items() if options.get(option)]

    def text(*flags: str) -> str:
        return " ".join(filter(None, flags))

    level = [*chosen(_LEVELS), "-O2"][0]
    vectorize = {True: "-ftree-vectorize", False: "-fno-tree-vectorize", None: "-ftree-vectorize" * (level == "-O2")}
    optimisation = text(
        level,
        vectorize[None if options.get("vectorize") is None else bool(options["vectorize"])],
        "-fopenmp" * bool(options.get("openmp")),
        _architecture_flags(options, optarch),
    )
    precision, switches = [*chosen(_PRECISIONS), "-fno-math-errno"][0], text(*chosen(_SWITCHES))
    if os.uname().machine != "x86_64":  # These -m options exist only there.
        precision, switches = (text(*(f for f in each.split() if f[:2] != "-m")) for each in (precision, switches))
    standard = [f"-std={options['cstd']}"] if options.get("cstd") else []
    variables = {"OPTFLAGS": optimisation, "PRECFLAGS": precision}
    for name in _FLAGS:
        own = standard if name.startswith("C") else chosen(_FORTRAN_SWITCHES)
        variables[name] = text(optimisation, precision, switches, *own, _extra_flags(options, name))
    return variables


def _mpi(by_default: bool, root: str) -> dict[str, str]:
    variables = _directories("MPI", root)
    variables |= {"MPI_LIB_SHARED": f"{root}/lib/libmpi.so", "MPI_LIB_STATIC": f"{root}/lib/libmpi.a"}
    for name, compiler in _COMPILERS.items():
        variables |= {f"MPI{name}": _MPI_COMPILERS[compiler], f"OMPI_{name}": compiler}
        if by_default:
            variables |= {name: _MPI_COMPILERS[compiler], f"{name}_SEQ": compiler}
    return variables


def _linear_algebra(env: Mapping[str, str], distributed: bool) -> dict[str, str]:
    library = "openblas" if "EBROOTOPENBLAS" in env and "EBROOTFLEXIBLAS" not in env else "flexiblas"
    root = env.get(f"EBROOT{library.upper()}", "")
    variables: dict[str, str] = {}
    for threaded, libraries in (("", [library, "gfortran"]), ("_MT", [library, "gfortran", "pthread"])):
        for name in ("BLAS", "LAPACK", "BLAS_LAPACK"):
            variables |= _directories(name, root) | _files(f"{name}{threaded}_{{}}_LIBS", libraries)
        for name in (f"LIBBLAS{threaded}", f"LIBLAPACK{threaded}", f"LIBLAPACK{threaded}_ONLY"):
            variables[name] = _link(libraries)
        if distributed:
            variables |= _directories("SCALAPACK", env.get("EBROOTSCALAPACK", ""))
            variables |= _files(f"SCALAPACK{threaded}_{{}}_LIBS", ["scalapack", *libraries])
            variables[f"LIBSCALAPACK{threaded}"] = _link(["scalapack", *libraries])
            variables[f"LIBSCALAPACK{threaded}_ONLY"] = _link(["scalapack", "gfortran"])
    if library == "flexiblas":  # It keeps its headers apart, since they have the names of others'.
        variables |= {f"{name}_INC_DIR": f"{root}/include/flexiblas" for name in ("BLAS", "LAPACK", "BLAS_LAPACK")}
    return variables


def _fourier(env: Mapping[str, str], options: Mapping[str, Any]) -> dict[str, str]:
    plain = [*["fftw3_mpi"] * bool(options.get("usempi")), "fftw3"]
    threaded = [*["fftw3_omp"] * bool(options.get("openmp")), "fftw3", "pthread"]
    variables = {"LIBFFT": _link(plain), "LIBFFT_MT": _link(threaded)}
    for name in ("FFT", "FFTW"):
        variables |= _directories(name, env.get("EBROOTFFTW", ""))
        variables |= _files(f"{name}_{{}}_LIBS", plain) | _files(f"{name}_{{}}_LIBS_MT", threaded)
    return variables


def _directories(name: str, root: str) -> dict[str, str]:
    return {f"{name}_INC_DIR": f"{root}/include", f"{name}_LIB_DIR": f"{root}/lib"}


def _files(name: str, libraries: list[str]) -> dict[str, str]:
    kinds = {"SHARED": "so", "STATIC": "a"}
    return {name.format(kind): ",".join(f"lib{each}.{end}" for each in libraries) for kind, end in kinds.items()}


def _link(libraries: list[str]) -> str:
    return " ".join(f"-l{each}" for each in libraries)
