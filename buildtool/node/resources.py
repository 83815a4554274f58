"""A node's CPUs, memory, GPUs and custom resources. Declared amounts override detected ones."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from buildtool.node.allowance import usable_cores, usable_memory
from buildtool.node.gpus import find_gpus
from buildtool.node.quantities import MEMORY, bytes_of

STANDARD = ("cpus", "memory", "gpus")
_MEANT = {
    **dict.fromkeys(("cpu", "cpus", "core", "cores", "vcores", "cpu-vcores", "num_cpus"), "cpus"),
    **dict.fromkeys(("gpu", "gpus", "yarn.io/gpu", "nvidia.com/gpu", "num_gpus"), "gpus"),
    **dict.fromkeys(("mem", "memory", "mb", "memory-mb", "ram", "object_store_memory"), "memory"),
    "yarn.io/fpga": "fpga",
}
"""bt's key for each name that Spark, YARN or Ray reserves, and so refuses as a custom resource."""


def mistakes(declared: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each invalid key, with a message that says what is wrong."""
    for name, amount in declared.items():
        if (meant := _MEANT.get(name.lower(), name)) != name:
            yield name, f"'{name}' cannot be a custom resource; the key is '{meant}'"
        elif not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,62}", name):
            yield name, f"'{name}' is not a name of letters, digits, '_' and '-'"
        elif name == "memory" and not (re.fullmatch(MEMORY, str(amount)) and bytes_of(amount) >= 2**20):
            yield name, f"{amount!r} is not an amount of memory; write a number and K, M, G or T, as in '32G'"
        elif name != "memory" and not re.fullmatch(r"[0-9]{1,6}", str(amount)):
            yield name, f"the amount of {name} must be a whole number, not {amount!r}"


def read_declared(items: Iterable[str]) -> dict[str, str]:
    """Parse NAME=AMOUNT items. Raises ValueError if one is invalid."""
    declared = {
        name.strip(): amount.strip() for name, _, amount in (each.partition("=") for each in items if each.strip())
    }
    if wrong := [message for _, message in mistakes(declared)]:
        raise ValueError("; ".join(wrong))
    return declared


def amounts(declared: Mapping[str, Any]) -> dict[str, int]:
    return {name: bytes_of(amount) if name == "memory" else int(amount) for name, amount in declared.items()}


def detected(environ: Mapping[str, str]) -> dict[str, int]:
    return {"cpus": usable_cores(environ), "memory": usable_memory(environ), "gpus": len(find_gpus(environ).usable)}


def differences(declared: Mapping[str, Any], environ: Mapping[str, str]) -> Iterator[str]:
    there = detected(environ)
    for name, amount in amounts(declared).items():
        if name == "memory" and abs(amount - there[name]) >= 2**30:  # The kernel keeps some of what is fitted.
            yield f"memory: {declared[name]} is declared; this node has {there[name] / 2**30:.1f}G"
        elif name in ("cpus", "gpus") and amount != there[name]:
            yield f"{name}: {amount} declared; this node has {there[name]}"
