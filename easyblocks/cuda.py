import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import UNIMPLEMENTED, Build, BuildError, Recipe, Source, compiler_problem
from easyblocks.condapackages import CondaPackages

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
        # The stubs are for linking only: a program that loaded them would never see a GPU. The runfile has stubs of
        # cuBLAS and its like too, so they go after the real libraries.
        libraries, headers = ["extras/CUPTI/lib64", "nvvm/lib64"], ["extras/CUPTI/include", "nvvm/include"]
        return {
            "LD_LIBRARY_PATH": libraries,
            "LIBRARY_PATH": {"paths": [*libraries, "lib64/stubs"], "prepend": False},
            "CPATH": headers,
            "PATH": "nvvm/bin",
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


def _has_native(build: Build) -> bool:
    """nvcc finds the node's GPUs itself from 11.6 on."""
    new_enough = tuple(map(int, build.recipe.version.split(".")[:2])) >= (11, 6)
    return new_enough and any(gpu.vendor == "NVIDIA" for gpu in build.node.gpus)
