"""The names under which the build of one Python package finds another."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from easyblocks.support.languages import ANY_PYTHON_PACKAGE

_IN_PACKAGES = re.compile(r"lib[^/]*/python[^/]*/site-packages/([^/]+)(.*)")
METADATA_SUFFIXES = (".dist-info", ".egg-info")


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def distribution(name: str) -> str:
    return ANY_PYTHON_PACKAGE if name == "*" else f"dist:{normal(name)}"


def module(name: str) -> str:
    """The name is that of a top-level module, or of its file."""
    return f"python:{name.partition('.')[0]}"


def entry_points(group: str) -> str:
    return f"entry-points:{group}"


def provided_by(top: Path, files: Sequence[str]) -> set[str] | None:
    """The names for the files of one package. None if they extend Python's path, as those of `setup.py install` do."""
    names = {ANY_PYTHON_PACKAGE}
    for found in filter(None, map(_IN_PACKAGES.fullmatch, files)):
        if found[1].endswith((".egg", ".egg-link")):
            return None
        if not found[1].endswith(METADATA_SUFFIXES):
            names.add(module(found[1]))
            continue
        names.add(distribution(found[1].rpartition(".")[0].partition("-")[0]))
        if found[2] == "/entry_points.txt":
            names.update(_groups(top / found[0]))
    return names - {module("__pycache__")}


def _groups(path: Path) -> Iterator[str]:
    for group in re.findall(r"^\s*\[(.*)\]\s*$", path.read_text(errors="replace"), re.MULTILINE):
        yield from (entry_points(group.strip()), entry_points("*"))
