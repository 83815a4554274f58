import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import UNIMPLEMENTED, Build, BuildError, Recipe, Source, compiler_problem
from easyblocks.condapackages import CondaPackages

_DRIVER_STUBS = "stubs/lib64"
_KERNEL = """#include <stdio.h>
__global__ void square(int *x) { x[threadIdx.x] = threadIdx.x * threadIdx.x; }
int main(void) {
    int *device, host[8] = {0};
    cudaMalloc(&device, sizeof host);
    square<<<1, 8>>>(device);
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("7 squared is %d (%s)\\n", host[7], cudaGetErrorString(cudaGetLastError()));
    return host[7] != 49;
}
"""


class EB_CUDA(CondaPackages):
    """NVIDIA's toolkit, without the driver: from its runfile, or from conda packages."""

    parameters: ClassVar = {"host_compilers": UNIMPLEMENTED}
    eula = "https://docs.nvidia.com/cuda/eula/index.html"

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        return () if _is_runfile(recipe) else super().problems(recipe)

    def extract(self, build: Build, source: Source) -> None:
        if not _is_runfile(build.recipe):
            super().extract(build, source)

    def install(self, build: Build) -> None:
        if _is_runfile(build.recipe):
            self._run_installer(build)
            _set_stubs_apart(build)
            _add_usual_names(build)
            return
        super().install(build)
        target = next((build.prefix / "targets").iterdir())
        for name, real in (("include", "include"), ("lib64", "lib")):  # Where the runfile puts them.
            if not os.path.lexists(build.prefix / name):
                (build.prefix / name).symlink_to((target / real).relative_to(build.prefix))

    def _run_installer(self, build: Build) -> None:
        # The installer always logs to this file, and crashes if another user has left it there.
        log = "/tmp/cuda-installer.log"
        if os.path.lexists(log) and not os.access(log, os.W_OK):
            raise BuildError(f"NVIDIA's installer cannot write {log}; have its owner remove it")
        build.run(f"sh {build.file(build.recipe.sources[0])} --noexec --nox11 --target {build.build_dir}")
        # Without --override it refuses a host compiler that no build will use.
        options = f"--silent --toolkit --toolkitpath={build.prefix} --defaultroot={build.prefix} --override"
        build.run(f"trap 'cat {log}; rm -f {log}' EXIT; ./cuda-installer {options}", step="install")

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        # The stubs are for linking only: a program that loaded them would never see a GPU.
        stubs = _DRIVER_STUBS if (build.prefix / _DRIVER_STUBS).exists() else "lib64/stubs"
        libraries, headers = ["extras/CUPTI/lib64", "nvvm/lib64"], ["extras/CUPTI/include", "nvvm/include"]
        return {
            "LD_LIBRARY_PATH": libraries,
            "LIBRARY_PATH": {"paths": [*libraries, stubs], "prepend": stubs == _DRIVER_STUBS},
            "CPATH": headers,
            "PATH": "nvvm/bin",
            "PKG_CONFIG_PATH": "pkgconfig",
        }

    def module_variables(self, build: Build) -> Mapping[str, str]:
        return dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"), str(build.prefix))

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/nvcc", "bin/ptxas", "include/cuda.h", "lib64/libcudart.so", "lib64/stubs/libcuda.so"]}

    def check(self, build: Build) -> None:
        gcc = build.run("gcc -dumpfullversion", check=False)
        reason = compiler_problem(build.recipe.version, gcc.strip()) if gcc.ok else "the host has no gcc"
        if reason:
            build.skip("compile and link a kernel", reason)
            build.skip("run the kernel", reason)
            return
        (build.cwd / "kernel.cu").write_text(_KERNEL)
        # By its full path, and with the headers that it used: the host may have a CUDA too.
        nvcc = f"{build.prefix}/bin/nvcc -arch={'native' if _has_native(build) else 'sm_75'} kernel.cu"
        own_headers = f"{nvcc} -M | grep -F /cuda_runtime.h | grep -F {build.prefix}/"
        build.trial("compile and link a kernel", f"{own_headers} && {nvcc} -o kernel")
        build.trial("run the kernel", "./kernel", needs={"compute_capability": "3.5"}, figure="^7 squared is 49")


def _is_runfile(recipe: Recipe) -> bool:
    return [source.filename[-4:] for source in recipe.sources] == [".run"]


def _set_stubs_apart(build: Build) -> None:
    """The runfile has stubs of cuBLAS and its like too, which a linker must not find before the real libraries."""
    for stub in sorted(build.prefix.glob("lib64/stubs/*.*")):
        if (build.prefix / "lib64" / stub.name).exists():
            stub.unlink()
        else:
            build.copy(stub, build.prefix / _DRIVER_STUBS / stub.name)
            build.link("stubs/lib", "lib64")


def _add_usual_names(build: Build) -> None:
    """Builds look for CUPTI beside the other libraries, and ask pkg-config for names without a version."""
    libraries, cupti = ((build.prefix / each).resolve() for each in ("lib64", "extras/CUPTI/lib64"))
    for library in cupti.glob("*.so*"):
        build.link(f"lib64/{library.name}", os.path.relpath(library, libraries))
    for file in list(build.prefix.glob("pkgconfig/*.pc")):
        build.link(f"pkgconfig/{re.sub(r'-[0-9.]+$', '', file.stem)}.pc", file.name)


def _has_native(build: Build) -> bool:
    """nvcc finds the node's GPUs itself from 11.6 on."""
    new_enough = tuple(map(int, build.recipe.version.split(".")[:2])) >= (11, 6)
    return new_enough and any(gpu.vendor == "NVIDIA" for gpu in build.node.gpus)
