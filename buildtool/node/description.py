"""A description of this machine, for `bt node`, receipts and reports."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from buildtool.frozen import Frozen
from buildtool.node.allowance import usable_cores, usable_memory
from buildtool.node.system import os_name


class Cpu(Frozen):
    model: str
    microarchitecture: str
    architecture: str


class Gpu(Frozen):
    model: str
    compute_capability: str
    memory_bytes: int


class Node(Frozen):
    hostname: str
    os: str
    cpu: Cpu
    cores: int
    memory_bytes: int
    gpus: tuple[Gpu, ...]
    gpu_error: str
    """Why GPUs could not be listed on a node that has NVIDIA's driver."""


def describe_node(environ: Mapping[str, str]) -> Node:
    return Node(os.uname().nodename, os_name(), _cpu(), usable_cores(environ), usable_memory(environ), *_gpus())


def can_run(microarchitecture: str) -> bool:
    """Whether this node runs code that was compiled for a CPU target."""
    import archspec.cpu

    target = archspec.cpu.TARGETS.get(microarchitecture)
    return target is None or bool(target <= archspec.cpu.host())


def cpu_target(flags: str) -> str:
    """The least CPU that surely runs what is compiled with these flags."""
    if not flags or "generic" in flags:
        return os.uname().machine
    import archspec.cpu

    names = {name.replace("zen", "znver"): name for name in archspec.cpu.TARGETS} | {"znver1": "zen"}
    named = re.fullmatch(r"-m(?:arch|cpu)=(\S+)(?: -mtune=\S+)?", flags)
    return str((named and names.get(named[1].replace("-", "_"))) or archspec.cpu.host().name)


def _cpu() -> Cpu:
    import archspec.cpu

    target = archspec.cpu.host().name
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Cpu(" ".join(model[1].split()) if model else target, target, os.uname().machine)


def _gpus() -> tuple[tuple[Gpu, ...], str]:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
            return tuple(
                Gpu(
                    pynvml.nvmlDeviceGetName(handle),
                    "{}.{}".format(*pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
                    pynvml.nvmlDeviceGetMemoryInfo(handle).total,
                )
                for handle in handles
            ), ""
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        no_driver = error.value in (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
        return (), "" if no_driver else str(error)
