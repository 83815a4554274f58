"""The toolchain of one build, as an easyblock sees it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from buildtool.base.frozen import Frozen
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.names import variable_name
from buildtool.toolchains import flags, variables
from buildtool.toolchains.cpu_target import cpu_target, is_for_this_cpu
from buildtool.toolchains.parts import LoadedBlas, LoadedCompiler, LoadedFft, LoadedMpi
from buildtool.toolchains.table import BLAS_LIBRARIES, HOST_COMPILER, Blas, Compiler, Fft, toolchain_row


class BuildToolchain(Frozen):
    """The compiler, libraries and options that a package is built with."""

    name: str
    compiler: LoadedCompiler
    mpi: LoadedMpi | None
    blas: LoadedBlas | None
    """The toolchain's BLAS and LAPACK, if it has them."""
    available_blas: LoadedBlas | None
    """The BLAS that is loaded, whether the toolchain or a dependency brings it."""
    fft: LoadedFft | None

    optimization: int
    """The level from 0 to 3, as `noopt`, `lowopt` and `opt` set it."""
    precision: str
    """`strict`, `precise`, `defaultprec`, `loose` or `veryloose`."""
    cstd: str
    """The standard of C or C++ that the recipe asks for, or empty."""
    debug: bool
    openmp: bool
    pic: bool
    usempi: bool
    shared: bool
    static: bool
    i8: bool
    r8: bool
    rpath: bool
    """False if the recipe opts out of RPATH linking."""

    architecture_flags: str = ""
    """The flags that choose the CPU for all languages. The system toolchain has none."""
    cpu_flags: str = ""
    """The `architecture_flags` with the recipe's extra `-m` flags, in a line for each language that differs."""
    variables: Mapping[str, str] = {}
    """The variables that it sets for a build's commands."""

    @property
    def is_system(self) -> bool:
        return self.name == SYSTEM.name

    @property
    def cpu_target(self) -> str:
        """The oldest CPU that runs what it compiles, as in `zen3` or `haswell+avx512f`."""
        return cpu_target(self.cpu_flags)

    @property
    def for_this_cpu(self) -> bool:
        """Whether the build need run only on CPUs like this node's, as it does without `optarch`."""
        return is_for_this_cpu(self.architecture_flags)


def build_toolchain(
    name: str, options: flags.Options, optarch: str | None, loaded: Mapping[str, str], roots: Sequence[str] = ()
) -> BuildToolchain:
    """The toolchain of a recipe with these `toolchainopts`, under the `optarch` setting.

    `loaded` has the `EBROOT` and `EBVERSION` variables of the loaded packages. `roots` are the prefixes that the
    compiler searches for headers and libraries, in order.
    """
    row = toolchain_row(name)
    compiler = row.compiler or HOST_COMPILER
    blas = _first_loaded(row.blas, loaded) or next(iter(row.blas), None)
    available_blas = _first_loaded((*row.blas, *BLAS_LIBRARIES.values()), loaded)
    toolchain = BuildToolchain(
        name=name,
        compiler=LoadedCompiler(**compiler.fields(), **_install(compiler.packages, loaded)),
        mpi=LoadedMpi(**row.mpi.fields(), **_install([row.mpi.name], loaded)) if row.mpi else None,
        blas=_loaded_blas(blas, compiler, loaded) if blas else None,
        available_blas=_loaded_blas(available_blas, compiler, loaded) if available_blas else None,
        fft=_loaded_fft(row.fft, loaded) if row.fft else None,
        optimization=flags.optimization_level(options),
        precision=flags.precision(options),
        cstd=str(options.get("cstd") or ""),
        debug=bool(options.get("debug")),
        openmp=bool(options.get("openmp")),
        pic=bool(options.get("pic")),
        usempi=bool(options.get("usempi")),
        shared=bool(options.get("shared")),
        static=bool(options.get("static")),
        i8=bool(options.get("i8")),
        r8=bool(options.get("r8")),
        rpath=bool(options.get("rpath", True)),
    )
    if not row.compiler:  # The host's compiler runs with its own defaults.
        return toolchain.replace(variables={"CC": compiler.cc, "CXX": compiler.cxx})
    return toolchain.replace(
        architecture_flags=flags.architecture_flags(compiler, options, optarch),
        cpu_flags=flags.cpu_flags_by_language(compiler, options, optarch),
        variables=_variables(toolchain, flags.flag_variables(compiler, options, optarch), roots),
    )


def _variables(toolchain: BuildToolchain, flag_variables: dict[str, str], roots: Sequence[str]) -> dict[str, str]:
    compiler = toolchain.compiler
    values = variables.compiler_variables(compiler) | flag_variables | variables.search_variables(compiler, roots)
    if toolchain.mpi:
        values |= variables.mpi_variables(toolchain.mpi, compiler, toolchain.usempi)
    if toolchain.blas:
        values |= variables.blas_variables(toolchain.blas, with_scalapack=toolchain.mpi is not None)
        # FlexiBLAS has cblas.h and lapacke.h in a directory that its module does not name.
        if toolchain.blas.root and (flag := f"-I{values['BLAS_INC_DIR']}") not in values["CPPFLAGS"].split():
            values["CPPFLAGS"] = f"{values['CPPFLAGS']} {flag}".strip()
    if toolchain.fft:
        values |= variables.fft_variables(toolchain.fft, toolchain.usempi, toolchain.openmp)
    return values


def _first_loaded(candidates: Iterable[Blas], loaded: Mapping[str, str]) -> Blas | None:
    return next((blas for blas in candidates if _install([blas.name], loaded)), None)


def _loaded_blas(blas: Blas, compiler: Compiler, loaded: Mapping[str, str]) -> LoadedBlas:
    return LoadedBlas(**blas.fields()).replace(
        **_install([blas.name], loaded),
        runtime_libraries=compiler.fortran_libraries,
        scalapack_root=_install([blas.scalapack_package], loaded).get("root", ""),
    )


def _loaded_fft(fft: Fft, loaded: Mapping[str, str]) -> LoadedFft:
    mpi_root = _install([fft.mpi_package], loaded).get("root", "")
    return LoadedFft(**fft.fields(), **_install([fft.name], loaded), mpi_root=mpi_root)


def _install(packages: Iterable[str], loaded: Mapping[str, str]) -> dict[str, Any]:
    """The `root` and `version` of the first of these packages that is loaded. Empty if none is."""
    for name in map(variable_name, packages):
        if f"EBROOT{name}" in loaded:
            return {"root": loaded[f"EBROOT{name}"], "version": loaded.get(f"EBVERSION{name}", "")}
    return {}
