"""The shipped CUDA from conda-forge's packages, with its real nvcc."""

import os

import pytest
from support.nvml import pretend_gpus
from support.sandbox import Sandbox, sha256

from buildtool.node.gpus import find_gpus

KERNEL = "__global__ void k(int *x) { *x = 7; }\nint main() { int *x; cudaMallocManaged(&x, 4); k<<<1, 1>>>(x);"
KERNEL += " return cudaDeviceSynchronize() || *x != 7; }"
RUNFILE = """#!/bin/sh
cat > $4/cuda-installer <<'END'
#!/bin/sh
test "$LC_ALL $1 $2" = "C --silent --toolkit" && cp -a REAL/. ${3#*=} && rm -r ${3#*=}/.bt
END
chmod +x $4/cuda-installer
"""
pytestmark = pytest.mark.xdist_group("cuda")
needs_gpu = pytest.mark.skipif(not find_gpus(os.environ).usable, reason="this node has no GPU")


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    bt = Sandbox(tmp_path_factory.mktemp("cuda"))
    bt.reach_registries()
    assert "--accept-eula-for=CUDA" in bt("install", "cuda", status=2).stderr
    bt.first = bt.json("install", "cuda", "--accept-eula-for=CUDA", "--origins=conda")
    return bt


def program(bt, flags, **more):
    return bt.recipe(
        "kernel",
        easyblock="CmdCp",
        **bt.source("k.tar.gz", {"k.cu": KERNEL}),
        dependencies=[("CUDA", "12.9.1", "-bt")],
        cmds_map=[(".*", f"nvcc {flags} k.cu -o k")],
        files_to_copy=[(["k"], "bin")],
        sanity_check_paths={"files": ["bin/k"]},
        **more,
    )


def test_its_own_nvcc_compiles_a_kernel_and_no_stub_is_on_the_library_path(cuda):
    trials = {each["name"]: each["result"] for each in cuda.first["entries"][0]["outcome"]["trials"]}
    runs = "passed" if find_gpus(os.environ).usable else "skipped"
    assert trials == {"compile and link a kernel": "passed", "run the kernel": runs}
    variables = cuda.json("env", "cuda")["variables"]
    assert ("stubs" in variables["LIBRARY_PATH"], "stubs" in variables["LD_LIBRARY_PATH"]) == (True, False)
    assert variables["LIBRARY_PATH"].endswith("/stubs")


@pytest.mark.parametrize(
    ("flags", "capabilities", "fault"),
    [
        ("-gencode arch=compute_80,code=sm_80", "8.0,8.6", ""),
        ("-gencode arch=compute_80,code=sm_80", "8.0,9.0", "bin/k has device code for 8.0, and none for 9.0"),
        ("-gencode arch=compute_80,code=compute_80", "9.0", ""),
        ("-arch=sm_90", "8.0", "none for 8.0"),
        ("-arch=%(cuda_sm_comma_sep)s -lcuda", "9.0", ""),
    ],
)
def test_device_code_covers_what_is_asked_for(cuda, flags, capabilities, fault):
    arguments = program(cuda, flags), "--rebuild", f"--cuda-compute-capabilities={capabilities}"
    strict = "--cuda-sanity-check-error-on-failed-checks"
    assert fault in cuda("install", *arguments, strict, status=1 if fault else 0).stderr
    if fault:
        assert fault in cuda("install", *arguments).stderr


def test_cmake_is_told_the_cuda_compiler_its_host_compiler_and_the_architectures(cuda):
    project = """cmake_minimum_required(VERSION 3.18)
project(k NONE)
file(WRITE told "${CMAKE_CUDA_COMPILER} ${CMAKE_CUDA_HOST_COMPILER} ${CMAKE_CUDA_ARCHITECTURES}")
install(FILES told DESTINATION .)
"""
    path = cuda.package(
        "told",
        easyblock="CMakeMake",
        files={"CMakeLists.txt": project},
        dependencies=[("CUDA", "12.9.1", "-bt")],
        sanity_check_paths={"files": ["told"]},
    )
    cuda("install", path, "--cuda-compute-capabilities=8.0,9.0")
    nvcc, host, architectures = cuda.software("told/1.0/told").read_text().split()
    assert (nvcc, os.path.basename(host), architectures) == (
        str(cuda.software("CUDA/12.9.1-bt/bin/nvcc")),
        "g++",
        "80;90",
    )


def test_a_runfile_is_unpacked_and_its_installer_run(bt, cuda):
    """NVIDIA's own runfile cannot be had here. This one takes the same options, and installs the real toolkit."""
    pretend_gpus(bt)
    text = RUNFILE.replace("REAL", str(cuda.software("CUDA/12.9.1-bt")))
    (bt.sources / "cuda_linux.run").write_text(text)
    path = bt.recipe(
        "CUDA", "12.9.1", easyblock=None, sources=["cuda_linux%(cudaarch)s.run"], checksums=[sha256(text.encode())]
    )
    bt("install", path, "--accept-eula-for=CU.*")
    assert "release 12.9" in bt.shell("module load CUDA; $CUDA_HOME/bin/nvcc --version")


@pytest.mark.gpu
@needs_gpu
def test_a_kernel_built_with_the_hosts_cuda_runs_on_the_gpu(bt):
    bt.env |= {name: os.environ[name] for name in ("PATH", "CUDA_HOME", "LD_LIBRARY_PATH") if name in os.environ}
    trials = [{"name": "runs", "command": "k", "needs": {"gpus": 1}}]
    path = program(bt, "$(for each in %(cuda_sm_space_sep)s; do echo -arch=$each; done)", trials=trials)
    entry = bt.json("install", path, "--use-host=CUDA")["entries"][0]
    assert [each["result"] for each in entry["outcome"]["trials"]] == ["passed"]
