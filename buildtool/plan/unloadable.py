"""Which installs could not load their libraries if one tree took another's place."""

from collections.abc import Collection
from pathlib import Path

from buildtool.plan.graph import InstallGraph
from buildtool.store.libraries import losses_between, what_would_not_load

_NAMED = 10


def unloadable(installs: InstallGraph, module: str, old: Path, new: Path, exempt: Collection[str]) -> list[str]:
    """A message line for each dependent that `new` would break, up to a limit.

    Dependents are read only if `new` lacks a library or a symbol that `old` has.
    """
    if not (losses := losses_between(old, new, installs.layout.prefix(module))):
        return []
    lines: list[str] = []
    for dependent in (each for each in installs.standing_on(module) if each not in exempt):
        if len(lines) == _NAMED:
            return [*lines, "  and perhaps more"]
        if lack := what_would_not_load(installs.all[dependent].prefix, losses):
            lines.append(f"  {dependent}: {lack}")
    return lines
