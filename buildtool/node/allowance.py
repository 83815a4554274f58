"""How much of the machine this process may use: the least that affinity, cgroups and Slurm allow."""

import os
from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path

_BYTES_PER_JOB = 2**30


def usable_jobs(environ: Mapping[str, str], root: Path = Path("/")) -> int:
    """The number of compile jobs that the usable cores and memory allow.

    A compiler that runs out of memory is killed, and the build fails.
    """
    return max(1, min(usable_cores(environ, root), round(usable_memory(environ, root) / _BYTES_PER_JOB)))


def usable_cores(environ: Mapping[str, str], root: Path = Path("/")) -> int:
    limits = [len(os.sched_getaffinity(0))]
    limits += [int(environ[name]) for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE") if _is_set(environ, name)]
    for group in _cgroups("cpu", root):
        match _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(-(-quota // period))
    return max(1, min(limits))


def usable_memory(environ: Mapping[str, str], root: Path = Path("/")) -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if _is_set(environ, "SLURM_MEM_PER_NODE"):
        limits.append(int(environ["SLURM_MEM_PER_NODE"]) * 2**20)
    elif _is_set(environ, "SLURM_MEM_PER_CPU") and _is_set(environ, "SLURM_CPUS_ON_NODE"):
        limits.append(int(environ["SLURM_MEM_PER_CPU"]) * int(environ["SLURM_CPUS_ON_NODE"]) * 2**20)
    for group in _cgroups("memory", root):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def _is_set(environ: Mapping[str, str], name: str) -> bool:
    return environ.get(name, "").isdecimal() and int(environ[name]) > 0


def _cgroups(controller: str, root: Path) -> Iterator[str]:
    """This process's groups and all their parents, in cgroup v1 and v2: a limit on any of them binds."""
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top = f"{root}/sys/fs/cgroup/{controller if controllers else ''}"
            yield from accumulate(filter(None, group.split("/")), os.path.join, initial=top)


def _numbers(group: str, *files: str) -> list[int]:
    """The numbers in the files, without the 'max' and '-1' that mean no limit."""
    return [int(word) for file in files for word in _read(f"{group}/{file}").split() if word.isdecimal()]


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
