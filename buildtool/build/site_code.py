"""The files of a site's easyblock or hooks, with those of the site's that they import."""

import ast
import functools
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from buildtool.base.digest import digest
from buildtool.base.files import sha256
from buildtool.base.traversal import closure

_NOT_THE_SITES = {*sys.stdlib_module_names, "buildtool", "easyblocks"}


def files_behind(paths: Iterable[str]) -> list[str]:
    """The files and all that they import. Imports are read from the text, as one in a function may not have run."""
    return closure(paths, _imported_by)


def digest_of_code(paths: Iterable[str]) -> str:
    """A digest of the content alone, so that a copy in another folder is the same code."""
    return digest(sorted(map(sha256, files_behind(paths))))


@functools.cache
def _imported_by(path: str) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
    except (SyntaxError, ValueError):
        return []
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level}
    tops = {name.partition(".")[0] for name in names} - _NOT_THE_SITES
    files = [file for name in sorted(tops) for file in _files_of(name, path)]
    if any(isinstance(node, ast.ImportFrom) and node.level for node in nodes):
        files += _python_files(os.path.dirname(path))
    return files


def _files_of(name: str, importer: str) -> Iterator[str]:
    """The site's files of a module. One that pip or the OS installed counts only if the importer is part of it."""
    if not (spec := PathFinder.find_spec(name, [*sys.path, os.path.dirname(importer)])):
        return
    for location in spec.submodule_search_locations or [spec.origin or ""]:
        if importer.startswith(f"{location}/") or not {"site-packages", "dist-packages"}.intersection(
            Path(location).parts
        ):
            yield from _python_files(location) if os.path.isdir(location) else [location]


def _python_files(folder: str) -> list[str]:
    return sorted(map(str, Path(folder).rglob("*.py")))
