"""The folders that hold recipes, and how a collection is laid out."""

import os
import re
import site
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path

from buildtool.base.answer_cache import Cache, state_of
from buildtool.recipes.versions import version_key

_Listing = tuple[str, Hashable, list[str]]
SHIPPED = Path(__file__).parents[2] / "easyconfigs"


def public_collections() -> list[Path]:
    """Where the package `easybuild-easyconfigs` puts its recipes, if it is installed."""
    bases = [sys.prefix, site.getuserbase()] if site.ENABLE_USER_SITE else [sys.prefix]
    return [path for base in bases if (path := Path(base, "easybuild", "easyconfigs")).is_dir()]


def letter(name: str) -> str:
    """The folder at the top of a collection that a package is filed under."""
    return name[0].lower() if name[0].isalpha() else "0"


def folders(name: str) -> tuple[str, ...]:
    """The folders of a collection or a source path that may hold a package's files."""
    return f"{letter(name)}/{name}", name, letter(name), "."


def collection_of(path: Path) -> str:
    """The top of the tree for `top/u/UCX/UCX-1.18.1.eb`; for any other recipe, its folder."""
    folder, filename = os.path.split(os.path.abspath(path))
    parent, name = os.path.split(folder)
    top, initial = os.path.split(parent)
    return top if name and filename.startswith(f"{name}-") and initial == letter(name) else folder


def collections_of(robot_paths: Sequence[Path]) -> tuple[Path, ...]:
    return (*robot_paths, SHIPPED, *public_collections())


def search(pattern: re.Pattern[str], robot_paths: Sequence[Path], cache: Cache) -> list[str]:
    """The path of each recipe whose file name matches, location by location."""
    collections, paths = collections_of(robot_paths), []
    for location in dict.fromkeys([Path.cwd(), *collections]):
        # The working directory may be a home directory: only a collection's own layout is followed there.
        listings = _listings(str(location), location in collections, cache)
        found = [(name, folder) for folder, _, names in listings for name in filter(pattern.search, names)]
        paths += [f"{folder}/{name}" for name, folder in sorted(found, key=lambda each: version_key(each[0][:-3]))]
    return list(dict.fromkeys(paths))


def _listings(top: str, whole: bool, cache: Cache) -> list[_Listing]:
    """The recipes of each folder. They are listed again once any folder has changed."""
    listings: list[_Listing] = cache.get((top, whole), None, list)
    if not listings or any(state_of(folder) != state for folder, state, _ in listings):
        listings[:] = _walk(top, whole)
        cache.note_change()
    return listings


def _walk(top: str, whole: bool) -> list[_Listing]:
    listings, pending = [], [(top, 0)]
    for folder, depth in pending:
        state = state_of(folder)
        try:
            entries = [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "__"))]
        except OSError:
            entries = []
        listings.append((folder, state, [entry.name for entry in entries if entry.name.endswith(".eb")]))
        pending += [
            (entry.path, depth + 1)
            for entry in entries
            if entry.is_dir(follow_symlinks=False) and (whole or depth == 1 or (not depth and len(entry.name) == 1))
        ]
    return listings
