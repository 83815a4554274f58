"""What a Python project's own files say about the packages that it needs."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

from buildtool.build.api import ANYTHING, Outline
from easyblocks.support.python import names
from easyblocks.support.python.backend import read_build_system
from easyblocks.support.python.wheel import open_wheel
from easyblocks.support.source_files import text_of

_DRIVE_OTHER_TOOLS = ("maturin", "mesonpy", "scikit_build_core", "py_build_cmake", "sipbuild")
"""Back ends that leave the build to a program whose lookups cannot be watched."""
_LOADED_BY_SETUPTOOLS = (
    *("setuptools", "wheel", "packaging", "platformdirs", "more-itertools", "importlib-metadata", "zipp"),
    *("jaraco.context", "jaraco.functools", "jaraco.text", "setuptools-scm", "setuptools-rust", "vcs-versioning"),
)
"""Packages that most builds with setuptools turn out to use. Waiting for them saves a second attempt."""


def outline_of(name: str, origin: Path) -> Outline:
    """`origin` is the project's directory, or a wheel."""
    if not origin.is_dir():
        with open_wheel(origin) as wheel:
            to_run = _distributions(map(str, wheel.metadata.get_all("Requires-Dist", [])))
            return Outline(_provided(name, wheel.name), (), to_run)
    system = read_build_system(origin)
    needs = _distributions(system.requires)
    if system.backend.startswith(_DRIVE_OTHER_TOOLS):
        needs.add(ANYTHING)
    if system.backend.startswith("setuptools."):
        imported = re.findall(r"^\s*(?:from|import)\s+(\w+)", text_of(origin / "setup.py"), re.MULTILINE)
        needs |= _distributions((*_LOADED_BY_SETUPTOOLS, *imported))
    header = text_of(origin / "PKG-INFO").partition("\n\n")[0]
    own_names = re.findall(r"^Name: *(\S+)", header, re.MULTILINE)
    to_run = _distributions(_requirements_to_run(origin, header))
    if system.backend_path:  # Such a project mostly builds itself, and so must be able to run.
        needs |= to_run
    return Outline(_provided(name, *own_names), needs, to_run)


def _provided(*spellings: str) -> set[str]:
    return set(map(names.distribution, spellings))


def _requirements_to_run(project: Path, header: str) -> Iterable[str]:
    yield from re.findall(r"^Requires-Dist: *(.*)", header, re.MULTILINE)
    for path in (*project.glob("*.egg-info/requires.txt"), *project.glob("*/*.egg-info/requires.txt")):
        yield from re.split(r"^\[", text_of(path), flags=re.MULTILINE)[0].splitlines()  # The sections are optional.
    table = tomllib.loads(text_of(project / "pyproject.toml")).get("project")
    if isinstance(table, dict) and isinstance(listed := table.get("dependencies"), list):
        yield from map(str, listed)


def _distributions(requirements: Iterable[str]) -> set[str]:
    """Markers are not evaluated, but for extras: waiting for too much costs only time."""
    found = (
        re.match(r"\s*([A-Za-z0-9][\w.-]*)", each) for each in requirements if not re.search(r";.*\bextra\b", each)
    )
    return {names.distribution(each[1]) for each in found if each}
