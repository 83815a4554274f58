import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from buildtool.build.api import COUNT, FLAG, TEXT, Build, BuildError, EasyBlock, Parameter, Recipe

_OLDEST_TARGET = {"x86_64": "PRESCOTT", "aarch64": "ARMV8", "ppc64le": "POWER8"}
_SUMMARY = r"--> ALL PRECISIONS\s+\d+\s+(\d+)\s+\S+\s+(\d+)"
_PROGRAM = """#include <stdio.h>
double ddot_(long *, double *, long *, double *, long *);
int main(void) {
    long two = 2, one = 1, two_in_32_bits = 2 - (1L << 32);
    double x[] = {3, 4};
    printf("%g %g", ddot_(&two, x, &one, x, &one), ddot_(&two_in_32_bits, x, &one, x, &one));
}"""


class _Variant(NamedTuple):
    name: str
    wide: bool = False
    """Whether its integers have 64 bits."""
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
            _run_tests(build, f"{make} {build['runtest'] if isinstance(build['runtest'], str) else 'tests'}")
            if build["run_lapack_tests"]:
                _judge(build, build.run(f"ulimit -s hard && {make} lapack-test", step="test"))

    def install(self, build: Build) -> None:
        for variant, make in _each(build):
            if not variant.wide:
                build.run(f"{make} install PREFIX={build.prefix}", step="install")
                continue
            # Its headers differ, and its file for pkg-config would name the usual library.
            places = f"OPENBLAS_INCLUDE_DIR={build.prefix}/include/{variant.name} OPENBLAS_PKGCONFIG_DIR=$PWD/pc"
            build.run(f"{make} install PREFIX={build.prefix} {places}", step="install")
            text = re.sub(r"(?m)^(Libs:.*?) -l.*", rf"\1 -l{variant.name}", next(build.cwd.glob("pc/*.pc")).read_text())
            (folder := build.prefix / "lib/pkgconfig").mkdir(parents=True, exist_ok=True)
            (folder / f"{variant.name}.pc").write_text(text)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        libraries = (f"lib/lib{each.name}.{end}" for each in _variants(build) for end in ("a", "so"))
        return {"files": ["include/cblas.h", "include/lapacke.h", "include/openblas_config.h", *libraries]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        for name, wide, suffix in _variants(build):
            answer = 0 if wide or "INTERFACE64=1" in build["buildopts"] else 25
            program = _PROGRAM.replace("ddot_", f"ddot_{suffix}")
            yield f"echo '{program}' | gcc -xc - -l{name} && ./a.out | grep -x '25 {answer}'"


def _variants(build: Build) -> list[_Variant]:
    """The libraries to build. The usual one is last, so that its files for CMake are those that stay."""
    library, symbol = build["ilp64_lib_suffix"], build["ilp64_symbol_suffix"]
    variants = []
    if build["enable_ilp64"] and library:
        variants.append(_Variant(f"openblas{library}", wide=True))
    if build["enable_ilp64"] and symbol:
        variants.append(_Variant(f"openblas{symbol}", wide=True, symbol_suffix=symbol))
    return [*variants, _Variant("openblas")]


def _each(build: Build) -> Iterator[tuple[_Variant, str]]:
    """Enter each variant's tree, and give the make command for it."""
    # It would otherwise start its own count of jobs, and never use more threads than the build node has cores.
    words = ['make CC="$CC" FC="${FC:-gfortran}" BINARY=64 USE_THREAD=1 USE_OPENMP=1 MAKE_NB_JOBS=-1 NUM_THREADS=256']
    if not build.for_this_cpu:
        words += ["DYNAMIC_ARCH=1", f"TARGET={_OLDEST_TARGET.get(os.uname().machine, 'GENERIC')}"]
    for variant in _variants(build):
        own = ["INTERFACE64=1", f"LIBPREFIX=lib{variant.name}"] if variant.wide else []
        if variant.symbol_suffix:
            own.append(f"SYMBOLSUFFIX={variant.symbol_suffix}")
        build.cwd = build.build_dir / variant.name if variant.wide else build.source_dir
        yield variant, " ".join(words + own)


def _run_tests(build: Build, make: str) -> None:
    """A test of the BLAS that gets a wrong result says so, and still exits with 0."""
    output = build.build_dir / "tests.out"
    command = f"{build['pretestopts']} {make} {build['testopts']}".strip()
    build.run(f"set -o pipefail; ({command}) 2>&1 | tee {output}")
    if fatal := re.findall(r".*FATAL ERROR.*", output.read_text(errors="replace")):
        raise BuildError(f"its tests found wrong results ({len(fatal)} in all): {fatal[0].strip(' *')}")


def _judge(build: Build, output: str) -> None:
    if not (summary := re.search(_SUMMARY, output)):
        raise BuildError("LAPACK's tests ended without their summary")
    for count, kind, words in zip(summary.groups(), ("num", "other"), ("numerically", "otherwise"), strict=True):
        if int(count) > (most := build[parameter := f"max_failing_lapack_tests_{kind}_errors"]):
            raise BuildError(f"{count} of LAPACK's tests failed {words}, and {parameter} is {most}")
