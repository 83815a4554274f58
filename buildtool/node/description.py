"""A description of this machine, for `bt node`, receipts and reports."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from buildtool.base.frozen import Frozen
from buildtool.node.allowance import usable_cores, usable_memory
from buildtool.node.gpus import Gpu, find_gpus
from buildtool.node.system import os_name


class Cpu(Frozen):
    model: str
    microarchitecture: str
    architecture: str


class Node(Frozen):
    hostname: str
    os: str
    cpu: Cpu
    cores: int
    memory_bytes: int
    gpus: tuple[Gpu, ...]
    gpu_error: str
    """Why GPUs that are there cannot be used."""
    infiniband: tuple[str, ...] = ()


def describe_node(environ: Mapping[str, str], root: Path = Path("/")) -> Node:
    adapters = tuple(sorted(path.name for path in root.glob("sys/class/infiniband/*")))
    allowance = usable_cores(environ, root), usable_memory(environ, root)
    return Node(os.uname().nodename, os_name(), _cpu(), *allowance, *find_gpus(environ, root), adapters)


def cpu_features() -> set[str]:
    """The features of this CPU, as the kernel names them."""
    found = re.search(r"^(?:flags|Features)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return set(found[1].split()) if found else set()


def _cpu() -> Cpu:
    import archspec.cpu

    target = archspec.cpu.host().name
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Cpu(" ".join(model[1].split()) if model else target, target, os.uname().machine)
