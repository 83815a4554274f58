"""The least CPU that a build runs on. archspec takes long to load, so it is asked only where there are flags."""

import os


def can_run(target: str) -> bool:
    """Whether this node runs code that was compiled for a CPU target. What archspec does not know cannot be judged."""
    import archspec.cpu

    from buildtool.node.description import cpu_features
    from buildtool.toolchains.cpu_flags import KNOWN_FEATURES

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
    from buildtool.toolchains.cpu_flags import least_target

    return least_target(flags.splitlines())


def is_for_this_cpu(flags: str) -> bool:
    """Whether the flags leave the choice of instructions to the node that compiles."""
    from buildtool.toolchains.cpu_flags import named_cpu

    return named_cpu(flags).partition("+")[0] == "native"
