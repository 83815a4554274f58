"""The oldest CPU that a build runs on. archspec is slow to import, so each function imports it only when needed."""

import os


def can_run(target: str) -> bool:
    """Whether this node runs code that was compiled for a CPU target. A CPU that archspec does not know passes."""
    import archspec.cpu

    from buildtool.node.description import cpu_features
    from buildtool.toolchains.instruction_sets import KNOWN_FEATURES

    name, *further = target.split("+")
    cpu, host = archspec.cpu.TARGETS.get(name), archspec.cpu.host()
    if cpu is None:
        return True
    available = cpu_features() | host.features
    # On x86 only the features matter: AMD's CPUs run code that was compiled for Intel's, and the reverse.
    has_its_features = cpu.family == host.family == "x86_64" and cpu.features <= available
    return bool(cpu <= host or has_its_features) and KNOWN_FEATURES.intersection(further) <= available


def cpu_target(flags: str) -> str:
    """The oldest CPU that surely runs what is compiled with these flags, as in `zen3` or `haswell+avx512f`.

    Where a package's languages have different flags, each has a line.
    """
    if not flags:
        return os.uname().machine
    from buildtool.toolchains.instruction_sets import least_target

    return least_target(flags.splitlines())


def is_for_this_cpu(flags: str) -> bool:
    """Whether the flags leave the choice of instructions to the node that compiles."""
    from buildtool.toolchains.instruction_sets import named_cpu

    return named_cpu(flags).partition("+")[0] == "native"
