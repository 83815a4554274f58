"""The file in which the processes of a build note what they look for."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from buildtool.build.api import Build

WATCHERS = Path(__file__).with_name("watchers")


def trees_of(build: Build) -> list[Path]:
    """The places where a build aside finds earlier extensions, in the order of its search paths."""
    return [*build.borrowed, build.prefix]


@contextlib.contextmanager
def watching(build: Build, variables: dict[str, str], names: Callable[[str], Iterable[str]]) -> Iterator[set[str]]:
    """Have the commands of a build aside note their lookups, a line for each, in the file that $BT_LOOKUPS names.

    `variables` load the language's watcher, and `names` turns a line into names. The set has those after the block.
    """
    found: set[str] = set()
    if not build.destdir:
        yield found
        return
    (log := Path(build.destdir).with_name(f"{Path(build.destdir).name}.lookups")).write_text("")
    trees = ":".join(map(str, (*trees_of(build), build.destination)))
    env, build.env = build.env, {**build.env, **variables, "BT_LOOKUPS": str(log), "BT_TREES": trees}
    try:
        yield found
    finally:
        build.env = env
        for line in set(os.fsdecode(log.read_bytes()).splitlines()):
            found.update(names(line))
        log.unlink()
        build.looked_for(found)
