"""What the build of a Python package looks for, whether it declares that or not."""

import contextlib
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from buildtool.build.api import ANY_LIBRARY, ANYTHING, Build, NeedsPrefix
from easyblocks.support.python import names
from easyblocks.support.watching import WATCHERS, trees_of, watching

_COMPILERS = re.compile(r"(.*-)?(g?cc|[gc]\+\+|clang(\+\+)?|gfortran|ld|ldconfig|objdump|pkg-?conf(ig)?)(-[\d.]+)?")
"""Programs that look for headers and libraries, and for nothing else."""
_SELF_CONTAINED = re.compile(r"(.*-)?(ar|ranlib|strip)|file|git|hg|svn|svnversion|uname")
"""Programs that look for nothing that an extension could have installed."""
_ON_THE_WAY = re.compile(r"(/lib(64)?(/python[\d.]+(/site-packages)?)?|/bin)?/?")
"""The directories of a tree that are looked at in passing."""


@contextlib.contextmanager
def watching_python(build: Build) -> Iterator[None]:
    variables = {
        "PYTHONPATH": f"{WATCHERS / 'python'}:{build.env.get('PYTHONPATH', '')}".rstrip(":"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    with watching(build, variables, functools.partial(_names, [*trees_of(build), build.destination])) as found:
        yield
    _refuse_split_packages(build, found)


def _names(trees: list[Path], line: str) -> Iterable[str]:
    kind, _, what = line.partition(" ")
    match kind:
        case "import":
            return [names.module(what)]
        case "in-packages" if not what.endswith(names.METADATA_SUFFIXES):  # The search for those has its own line.
            return [names.module(what)]
        case "distribution":
            return [names.distribution(what)]
        case "entry-points":
            return [names.entry_points(what)]
        case "program":
            return [f"program:{what}"]
        case "library":
            return [ANY_LIBRARY]
        case "run":
            return _reach_of_program(what)
        case "path":
            return _reach_of_path(trees, what)
    return []


def _reach_of_program(name: str) -> list[str]:
    if _SELF_CONTAINED.fullmatch(name):
        return [f"program:{name}"]
    return [f"program:{name}", ANY_LIBRARY] if _COMPILERS.fullmatch(name) else [ANYTHING]


def _reach_of_path(trees: list[Path], path: str) -> list[str]:
    rests = [path.removeprefix(str(tree)) for tree in trees if f"{path}/".startswith(f"{tree}/")]
    return [ANYTHING] if rests and not _ON_THE_WAY.fullmatch(rests[0]) else []


def _refuse_split_packages(build: Build, looked_for: Collection[str]) -> None:
    """Python finds a package in one tree only, and so misses what another extension has added to it."""
    sites = [site for tree in trees_of(build) for site in tree.glob("lib/python*/site-packages")]
    for site in sites[:-1]:
        for package in (marker.parent for marker in site.glob("*/__init__.py")):
            parts = [other / package.name for other in sites if (other / package.name).is_dir()]
            entries = {name for part in parts for name in os.listdir(part)} - {"__pycache__"}
            if names.module(package.name) in looked_for and not entries <= set(os.listdir(package)):
                raise NeedsPrefix(f"several extensions make up the package {package.name}")
