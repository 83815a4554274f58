"""A description of this machine, for `bt node`, receipts and reports."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from buildtool.frozen import Frozen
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
    """As the kernel names them."""
    found = re.search(r"^(?:flags|Features)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return set(found[1].split()) if found else set()


def can_run(target: str) -> bool:
    """Whether this node runs code that was compiled for a CPU target. What archspec does not know cannot be judged."""
    import archspec.cpu

    from buildtool.node.cpu_flags import KNOWN_FEATURES

    name, *further = target.split("+")
    cpu, host = archspec.cpu.TARGETS.get(name), archspec.cpu.host()
    if cpu is None:
        return True
    there = cpu_features() | host.features
    # On x86 the features tell all, and so one maker's CPU runs what was compiled for the other's.
    has_its_features = cpu.family == host.family == "x86_64" and cpu.features <= there
    return bool(cpu <= host or has_its_features) and KNOWN_FEATURES.intersection(further) <= there


def cpu_target(flags: str) -> str:
    """The least CPU that surely runs what is compiled with these flags, as in `zen3` or `haswell+avx512f`.

    Where a package's languages have different flags, each has a line.
    """
    if not flags:
        return os.uname().machine
    from buildtool.node.cpu_flags import least_target

    return least_target(flags.splitlines())


def is_for_this_cpu(flags: str) -> bool:
    """Whether the flags leave the choice of instructions to the node that compiles."""
    from buildtool.node.cpu_flags import named_cpu

    return named_cpu(flags).partition("+")[0] == "native"


def _cpu() -> Cpu:
    import archspec.cpu

    target = archspec.cpu.host().name
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Cpu(" ".join(model[1].split()) if model else target, target, os.uname().machine)
