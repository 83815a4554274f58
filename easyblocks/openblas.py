import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from buildtool.build.api import COUNT, FLAG, TEXT, Build, BuildError, EasyBlock, Parameter, Recipe

_OLDEST_TARGET = {"x86_64": "PRESCOTT", "aarch64": "ARMV8", "ppc64le": "POWER8"}
_SUMMARY = r"--> ALL PRECISIONS\s+\d+\s+(\d+)\s+\S+\s+(\d+)"


class _Variant(NamedTuple):
    name: str
    integer: str = "int"
    symbol_suffix: str = ""


class EB_OpenBLAS(EasyBlock):
    """OpenBLAS with OpenMP: for this CPU or, under another `optarch`, for every CPU of the architecture."""

    parameters: ClassVar = {
        "enable_ilp64": Parameter(FLAG, True, "Build two more libraries, with 64-bit integers."),
        "ilp64_lib_suffix": Parameter(TEXT, "64", "The end of the name of one, which has the usual symbols."),
        "ilp64_symbol_suffix": Parameter(TEXT, "64_", "The end of the other's name, and of each of its symbols."),
        "run_lapack_tests": Parameter(FLAG, False, "Run LAPACK's tests too."),
        "max_failing_lapack_tests_num_errors": Parameter(COUNT, 0, "How many may be numerically off."),
        "max_failing_lapack_tests_other_errors": Parameter(COUNT, 0, "How many may fail otherwise."),
    }
    tests_by_default = True

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["make"]

    def configure(self, build: Build) -> None:
        for variant in _variants(build)[:-1]:  # It builds only in its source tree.
            build.copy(build.source_dir, build.build_dir / variant.name)

    def compile(self, build: Build) -> None:
        for _, make in _each(build):
            build.run(f"{make} libs netlib shared", step="build", parallel=True)

    def test(self, build: Build) -> None:
        for variant, make in _each(build):
            if variant.symbol_suffix:  # Its tests would run on the objects, before their symbols are renamed.
                continue
            make = f"OMP_NUM_THREADS=%(parallel)s {make}"
            build.run(f"{make} {build['runtest'] if isinstance(build['runtest'], str) else 'tests'}", step="test")
            if build["run_lapack_tests"]:
                _judge(build, build.run(f"ulimit -s hard && {make} lapack-test", step="test"))

    def install(self, build: Build) -> None:
        for variant, make in _each(build):
            if variant.name == "openblas":
                build.run(f"{make} install PREFIX={build.prefix}", step="install")
                continue
            # Its headers differ, and its file for pkg-config would name the usual library.
            places = f"OPENBLAS_INCLUDE_DIR={build.prefix}/include/{variant.name} OPENBLAS_PKGCONFIG_DIR=$PWD/pc"
            build.run(f"{make} install PREFIX={build.prefix} {places}", step="install")
            build.run(f"mkdir -p {build.prefix}/lib/pkgconfig && sed -E '/^Libs:/s/ -l.*/ -l{variant.name}/' pc/*.pc"
                      f" > {build.prefix}/lib/pkgconfig/{variant.name}.pc")  # fmt: skip

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        libraries = (f"lib/lib{each.name}.{end}" for each in _variants(build) for end in ("a", "so"))
        return {"files": ["include/cblas.h", "include/lapacke.h", "include/openblas_config.h", *libraries]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        for name, integer, suffix in _variants(build):
            integer = "long" if "INTERFACE64=1" in build["buildopts"] else integer
            # With the other size of integer, the step would be read as 1 and not as 2 ** 32 + 1, or the reverse.
            program = (
                f"double ddot_{suffix}(void *, void *, void *, void *, void *);"
                f"int main(void) {{ {integer} n[] = {{2, -1}}, step[] = {{1, -1}}; double x[] = {{3, 4}};"
                f"return ddot_{suffix}(n, x, step, x, step) != 25; }}"
            )
            yield f"echo '{program}' | gcc -xc - -l{name} && ./a.out"


def _variants(build: Build) -> list[_Variant]:
    """The usual one is last, so that its files for CMake are those that stay."""
    library, symbol = build["ilp64_lib_suffix"], build["ilp64_symbol_suffix"]
    wide = [_Variant(f"openblas{library}", "long")] * bool(library)
    wide += [_Variant(f"openblas{symbol}", "long", symbol)] * bool(symbol)
    return [*wide * build["enable_ilp64"], _Variant("openblas")]


def _each(build: Build) -> Iterator[tuple[_Variant, str]]:
    """Enter each variant's tree, and give the make command for it."""
    # It would otherwise start its own count of jobs, and never use more threads than the build node has cores.
    words = ['make CC="$CC" FC="${FC:-gfortran}" BINARY=64 USE_THREAD=1 USE_OPENMP=1 MAKE_NB_JOBS=-1 NUM_THREADS=256']
    if not build.for_this_cpu:
        words += ["DYNAMIC_ARCH=1", f"TARGET={_OLDEST_TARGET.get(os.uname().machine, 'GENERIC')}"]
    for variant in _variants(build):
        own = ["INTERFACE64=1", f"LIBPREFIX=lib{variant.name}"] if variant.integer == "long" else []
        build.cwd = build.build_dir / variant.name if own else build.source_dir
        yield variant, " ".join(words + own + [f"SYMBOLSUFFIX={variant.symbol_suffix}"] * bool(variant.symbol_suffix))


def _judge(build: Build, output: str) -> None:
    if not (summary := re.search(_SUMMARY, output)):
        raise BuildError("LAPACK's tests ended without their summary")
    for count, kind, words in zip(summary.groups(), ("num", "other"), ("numerically", "otherwise"), strict=True):
        if int(count) > (most := build[parameter := f"max_failing_lapack_tests_{kind}_errors"]):
            raise BuildError(f"{count} of LAPACK's tests failed {words}, and {parameter} is {most}")
