from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from buildtool.build import api
from buildtool.build.api import FLAG, UNIMPLEMENTED, Build, Parameter
from easyblocks.configuremake import ConfigureMake
from easyblocks.loaded_mpi import mpi_name, mpi_test_environment

_PRECISIONS = {"single": "f", "double": "", "long_double": "l", "quad": "q"}
"""The precisions, each with the letter that it adds to the library's name."""
_LAYERS = {"mpi": "_mpi", "openmp": "_omp", "threads": "_threads"}
_SIMD = {
    **{name: name for name in ("altivec", "avx", "avx2", "avx512", "neon", "sse", "sse2", "sve", "vsx")},
    "asimd": "neon",
    "fma4": "avx-128-fma",
}
"""configure's name for each CPU feature. FFTW asks the CPU before it uses one, so a build runs without them too."""
_ON_REQUEST = ("avx512", "sve")
"""The features that are never detected: FFTW calls AVX-512 experimental, and only a patched FFTW has SVE."""
_SINGLE_ONLY = ("altivec", "neon", "sse")


class EB_FFTW(ConfigureMake):
    """FFTW, built once for each precision."""

    parameters: ClassVar = {
        **{f"with_{name}_prec": Parameter(FLAG, True, "Build this precision.") for name in _PRECISIONS},
        "with_mpi": Parameter(FLAG, True, "Build the MPI libraries, where the toolchain has MPI."),
        "with_openmp": Parameter(FLAG, True, "Build the OpenMP libraries."),
        "with_threads": Parameter(FLAG, True, "Build the libraries with POSIX threads."),
        "with_shared": Parameter(FLAG, True, "Build shared libraries beside the static ones."),
        "auto_detect_cpu_features": Parameter(FLAG, True, "Use the SIMD of this CPU, but for AVX-512 and SVE."),
        **{f"use_{name}": Parameter(FLAG, None, "Use this SIMD or not, whatever the CPU.") for name in _SIMD},
        "use_fma": UNIMPLEMENTED,
    }

    def configure(self, build: Build) -> None:
        for precision in self._each(build):
            self.run_configure(build, build.source_dir, self._options(build, precision))

    def compile(self, build: Build) -> None:
        for _ in self._each(build):
            super().compile(build)

    def test(self, build: Build) -> None:
        build.env |= mpi_test_environment(build)
        for _ in self._each(build):
            super().test(build)

    def install(self, build: Build) -> None:
        for _ in self._each(build):
            super().install(build)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        ends = ["a", "so"] if build["with_shared"] else ["a"]
        return {"files": ["include/fftw3.h", *(f"lib/{name}.{end}" for name in self.libraries(build) for end in ends)]}

    def libraries(self, build: Build) -> Iterator[str]:
        for precision in self._precisions(build):
            for end in ("", *map(_LAYERS.get, self._layers(build, precision))):
                yield f"libfftw3{_PRECISIONS[precision]}{end}"

    def _precisions(self, build: Build) -> list[str]:
        has_quad = build.node.cpu.architecture in build.toolchain.compiler.quad_precision_on
        possible = (each for each in _PRECISIONS if each != "quad" or has_quad)
        return [each for each in possible if build[f"with_{each}_prec"]]

    def _layers(self, build: Build, precision: str) -> list[str]:
        has_mpi = mpi_name(build) is not None and precision != "quad"  # MPI has no such type.
        return [each for each in _LAYERS if build[f"with_{each}"] and (each != "mpi" or has_mpi)]

    def _each(self, build: Build) -> Iterator[str]:
        for precision in self._precisions(build):
            build.enter(build.build_dir / precision)
            yield precision

    def _options(self, build: Build, precision: str) -> Iterable[str]:
        names = {"single": ["single"], "long_double": ["long-double"], "quad": ["quad-precision"]}.get(precision, [])
        names += self._layers(build, precision)
        if build["with_shared"]:
            names.append("shared")
        found = build.cpu_features - set(_ON_REQUEST) if build["auto_detect_cpu_features"] else set()
        for feature, name in _SIMD.items():
            fits = precision == "single" or (precision == "double" and feature not in _SINGLE_ONLY)
            if fits and (feature in found if build[f"use_{feature}"] is None else build[f"use_{feature}"]):
                names.append(name)
        return ["--with-pic", api.configure_options(features=dict.fromkeys(names, True))]
