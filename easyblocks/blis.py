import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build import api
from buildtool.build.api import FLAG, TEXT, Build, Parameter
from easyblocks.configuremake import ConfigureMake


class EB_BLIS(ConfigureMake):
    """BLIS, and AMD's fork of it."""

    parameters: ClassVar = {
        "cpu_architecture": Parameter(TEXT, "auto", "Its name for the CPU, or for a family of them."),
        "enable_cblas": Parameter(FLAG, True, "Build the CBLAS interface."),
        "enable_shared": Parameter(FLAG, True, "Build the shared library."),
        "threading_implementation": Parameter(TEXT, "openmp", "`openmp`, `pthreads` or `no`."),
    }

    def configure(self, build: Build) -> None:
        features = {
            "cblas": bool(build["enable_cblas"]),
            "shared": bool(build["enable_shared"]),
            "threading": build["threading_implementation"] or "no",
        }
        words = [
            build["preconfigopts"],
            f"./configure --prefix={build.prefix}",
            api.configure_options(features=features),
            build["configopts"],
            'CC="$CC"',
            _configuration(build),  # Its configure takes the last word for the configuration.
        ]
        build.run(" ".join(filter(None, words)))

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"CPATH": "include/blis"}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        headers = ["include/blis/blis.h"]
        if build["enable_cblas"]:
            headers.append("include/blis/cblas.h")
        suffixes = ["a", "so"] if build["enable_shared"] else ["a"]
        return {"files": [*headers, *((f"lib/libblis.{each}", f"lib/libblis-mt.{each}") for each in suffixes)]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        program = (
            "#include <blis.h>\nint main(void) { double x[] = {3, 4}, r; bli_dnormfv(2, x, 1, &r); return r != 5; }"
        )
        return [f"echo '{program}' > norm.c && gcc -fopenmp norm.c {build.prefix}/lib/libblis*.a -lm && ./a.out"]


def _configuration(build: Build) -> str:
    if build["cpu_architecture"] != "auto":
        return str(build["cpu_architecture"])
    known = sorted(os.listdir(build.source_dir / "config"))
    if not build.for_this_cpu:  # A family has the kernels of all its members, and chooses when it runs.
        families = {"x86_64": "amdzen" if "amdzen" in known else "x86_64", "aarch64": "arm64"}
        return families.get(build.node.cpu.architecture, "generic")
    if (cpu := build.node.cpu.microarchitecture).startswith("zen"):  # For a newer Zen, `auto` gives plain C kernels.
        return max((each for each in known if "zen" <= each <= cpu), default="auto")
    return "auto"
