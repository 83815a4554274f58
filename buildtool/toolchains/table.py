"""The table of toolchains, and of the compilers and libraries that they are made of.

To add a toolchain, add a row. Every plan imports this file, so it imports next to nothing.
"""

from collections.abc import Mapping

from buildtool.base.frozen import Frozen


class Compiler(Frozen):
    """A family of compilers: its programs, and how it spells each toolchain option."""

    family: str
    packages: tuple[str, ...]
    """The packages that provide it."""
    cc: str
    cxx: str
    fc: str
    flags: Mapping[str, str]
    """The flags for each toolchain option. Those of `cstd` have `{}` where the standard goes."""
    no_vectorize_flags: str
    """The flags for `'vectorize': False`."""
    x86_only_flags: tuple[str, ...]
    """The words in `flags` that it refuses on other architectures."""
    native_flags: Mapping[str, str]
    """The flags that compile for this node's CPU, by architecture; `other` stands for those not named."""
    generic_flags: Mapping[str, str]
    """The flags that compile for every CPU of an architecture, with keys as in `native_flags`."""
    fortran_libraries: tuple[str, ...]
    """The libraries that a C program needs to link Fortran code."""
    quad_precision_on: tuple[str, ...]
    """The architectures on which it has `__float128`."""


class Mpi(Frozen):
    """An MPI library: its compiler wrappers, and how it starts ranks."""

    name: str
    """The package that provides it."""
    cc: str
    cxx: str
    fc: str
    f77: str
    compiler_variable: str
    """The variable that tells a wrapper which compiler to call, with `{}` for `CC`, `CXX` and so on."""
    library: str = "mpi"
    launcher: str = "mpirun -n {ranks}"
    test_environment: Mapping[str, str] = {}
    """The variables that let the launcher run as root, and on fewer cores than ranks."""

    def launch(self, ranks: int) -> str:
        """The command prefix that starts a test's ranks on this node, also as root or on one core."""
        command = self.launcher.format(ranks=ranks)
        if not self.test_environment:
            return command
        return " ".join(["env", *(f"{name}={value}" for name, value in self.test_environment.items()), command])


class Blas(Frozen):
    """A BLAS with its LAPACK, and the ScaLAPACK that goes with them in a toolchain that has MPI."""

    name: str
    """The package that provides it."""
    libraries: tuple[str, ...]
    headers: str = "include"
    """The directory of its headers, relative to its root."""
    scalapack_package: str = "ScaLAPACK"
    scalapack_libraries: tuple[str, ...] = ("scalapack",)


class Fft(Frozen):
    """A library of Fourier transforms with FFTW's interface."""

    name: str
    """The package that provides it."""
    libraries: tuple[str, ...]
    mpi_libraries: tuple[str, ...]
    """The libraries that the option `usempi` adds."""
    openmp_libraries: tuple[str, ...]
    """The libraries that the option `openmp` adds to the threaded variant."""
    mpi_package: str = ""
    """The package that has the `mpi_libraries`, in the versions of a toolchain that keep them apart."""


class ToolchainRow(Frozen):
    """One toolchain: its place in the hierarchy, and its parts."""

    subtoolchains: tuple[str, ...]
    """The toolchains directly below it, the preferred one first."""
    compiler: Compiler | None
    """None if bt resolves its dependencies but cannot build with it."""
    mpi: Mpi | None = None
    blas: tuple[Blas, ...] = ()
    """The BLAS libraries that its versions have had. A build uses the first one that is loaded."""
    fft: Fft | None = None
    module_directory: str = ""
    """A compiler's directory among hierarchical modules, where that is not its name."""


GCC = Compiler(
    family="GCC",
    packages=("GCC", "GCCcore"),
    cc="gcc",
    cxx="g++",
    fc="gfortran",
    flags={
        "noopt": "-O0",
        "lowopt": "-O1",
        "defaultopt": "-O2",
        "opt": "-O3",
        "strict": "-mieee-fp -mno-recip",
        "precise": "-mno-recip",
        "defaultprec": "-fno-math-errno",
        "loose": "-fno-math-errno -mrecip -mno-ieee-fp",
        "veryloose": "-fno-math-errno -mrecip=all -mno-ieee-fp",
        "debug": "-g",
        "ieee": "-mieee-fp -fno-trapping-math",
        "verbose": "-v",
        "pic": "-fPIC",
        "shared": "-shared",
        "static": "-static",
        "unroll": "-funroll-loops",
        "i8": "-fdefault-integer-8",
        "r8": "-fdefault-real-8 -fdefault-double-8",
        "f2c": "-ff2c",
        "cstd": "-std={}",
        "openmp": "-fopenmp",
        "vectorize": "-ftree-vectorize",
    },
    no_vectorize_flags="-fno-tree-vectorize",
    x86_only_flags=("-mieee-fp", "-mno-ieee-fp", "-mrecip", "-mrecip=all", "-mno-recip"),
    native_flags={"x86_64": "-march=native", "other": "-mcpu=native"},
    generic_flags={"x86_64": "-march=x86-64 -mtune=generic", "other": "-mcpu=generic -mtune=generic"},
    fortran_libraries=("gfortran",),
    quad_precision_on=("x86_64",),
)
HOST_COMPILER = GCC
"""The compiler of the system toolchain."""

OPEN_MPI = Mpi(
    name="OpenMPI",
    cc="mpicc",
    cxx="mpicxx",
    fc="mpifort",
    f77="mpifort",
    compiler_variable="OMPI_{}",
    test_environment={
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",  # Up to Open MPI 4.
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # From Open MPI 5.
    },
)
MPICH = Mpi(
    name="MPICH",
    cc="mpicc",
    cxx="mpicxx",
    fc="mpifort",
    f77="mpif77",
    compiler_variable="MPICH_{}",
    library="mpich",
)

FLEXIBLAS = Blas(name="FlexiBLAS", libraries=("flexiblas",), headers="include/flexiblas")
OPENBLAS = Blas(name="OpenBLAS", libraries=("openblas",))

FFTW = Fft(
    name="FFTW",
    libraries=("fftw3",),
    mpi_libraries=("fftw3_mpi",),
    openmp_libraries=("fftw3_omp",),
    mpi_package="FFTW.MPI",
)


def _resolve_only(*subtoolchains: str, module_directory: str = "") -> ToolchainRow:
    return ToolchainRow(subtoolchains, compiler=None, module_directory=module_directory)


TOOLCHAINS = {
    "GCCcore": ToolchainRow((), GCC),
    "GCC": ToolchainRow(("GCCcore",), GCC),
    "gompi": ToolchainRow(("GCC",), GCC, mpi=OPEN_MPI),
    "gfbf": ToolchainRow(("GCC",), GCC, blas=(FLEXIBLAS, OPENBLAS), fft=FFTW),
    "foss": ToolchainRow(("gompi", "gfbf"), GCC, mpi=OPEN_MPI, blas=(FLEXIBLAS, OPENBLAS), fft=FFTW),
    "gmpich": ToolchainRow(("GCC",), GCC, mpi=MPICH),
    "gmpflf": ToolchainRow(("gmpich", "gfbf"), GCC, mpi=MPICH, blas=(FLEXIBLAS, OPENBLAS), fft=FFTW),
    "gomkl": _resolve_only("gompi"),
    "intel-compilers": _resolve_only("GCCcore", module_directory="intel"),
    "iimpi": _resolve_only("intel-compilers"),
    "iimkl": _resolve_only("intel-compilers"),
    "iompi": _resolve_only("intel-compilers"),
    "intel": _resolve_only("iimpi", "iimkl"),
    "iomkl": _resolve_only("iompi", "iimkl"),
    "llvm-compilers": _resolve_only("GCCcore"),
    "lompi": _resolve_only("llvm-compilers"),
    "lfbf": _resolve_only("llvm-compilers"),
    "lmpich": _resolve_only("llvm-compilers"),
    "lfoss": _resolve_only("lompi", "lfbf"),
    "lmpflf": _resolve_only("lmpich", "lfbf"),
    "rocm-compilers": _resolve_only("GCCcore"),
    "rompi": _resolve_only("rocm-compilers"),
    "rfbf": _resolve_only("rocm-compilers"),
    "rfoss": _resolve_only("rompi", "rfbf"),
    "nvidia-compilers": _resolve_only("GCCcore"),
    "NVHPC": _resolve_only("nvidia-compilers", "GCCcore"),
    "nvompi": _resolve_only("nvidia-compilers", "NVHPC"),
}

BUILDABLE_TOOLCHAINS = tuple(name for name, row in TOOLCHAINS.items() if row.compiler)
"""The toolchains that bt builds with, beside the system's."""
COMPILER_TOOLCHAINS = tuple(name for name, row in TOOLCHAINS.items() if row.subtoolchains in ((), ("GCCcore",)))
"""The toolchains that are a compiler and nothing more."""
MPI_LIBRARIES = {row.mpi.name: row.mpi for row in TOOLCHAINS.values() if row.mpi}
BLAS_LIBRARIES = {blas.name: blas for row in TOOLCHAINS.values() for blas in row.blas}


def toolchain_row(name: str) -> ToolchainRow:
    """A toolchain's row. The system toolchain, and one that the table lacks, get a row with no parts."""
    return TOOLCHAINS.get(name) or _resolve_only()
