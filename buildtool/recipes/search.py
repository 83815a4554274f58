"""Search the names of all recipes, through an index that is checked against the folders each time."""

import os
import re
from collections.abc import Hashable, Sequence
from pathlib import Path

from buildtool.base.answer_cache import Cache, state_of
from buildtool.recipes.search_path import collections_of
from buildtool.recipes.versions import version_key


class _Index:
    """The recipes of one location. It holds few objects, so that it loads quickly."""

    def __init__(self, top: str, whole: bool) -> None:
        self._top = top
        self._folders = [""]
        """The folders, relative to the top. All but the top's end in a slash."""
        self._states: list[Hashable] = []
        self._homes: list[int] = []
        """The position of each recipe's folder."""
        names = []
        for position, folder in enumerate(self._folders):
            self._states.append(state_of(f"{top}/{folder}"))
            depth = folder.count("/")
            for entry in _entries(f"{top}/{folder}"):
                if entry.name.endswith(".eb"):
                    names.append(entry.name)
                    self._homes.append(position)
                is_in_layout = depth == 1 or (not depth and len(entry.name) == 1)
                if entry.is_dir(follow_symlinks=False) and (whole or is_in_layout):
                    self._folders.append(f"{folder}{entry.name}/")
        self._names = "/".join(names)

    def is_current(self) -> bool:
        try:
            top = os.open(self._top, os.O_PATH)  # It spares the kernel the walk to it for each folder.
        except OSError:
            return self._states == [None]
        try:
            return [state_of(folder or ".", top) for folder in self._folders] == self._states
        finally:
            os.close(top)

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        if not self._homes:
            return []
        names = self._names.split("/")
        if pattern.pattern.isalnum() and pattern.flags & re.IGNORECASE:  # Most searches are for a plain word.
            word = pattern.pattern.lower()
            found = [position for position, name in enumerate(names) if word in name.lower()]
        else:
            found = [position for position, name in enumerate(names) if pattern.search(name)]
        found.sort(key=lambda position: version_key(names[position][:-3]))
        return [f"{self._top}/{self._folders[self._homes[position]]}{names[position]}" for position in found]


def search(pattern: re.Pattern[str], robot_paths: Sequence[Path], cache: Cache) -> list[str]:
    """The path of each recipe whose file name matches, location by location."""
    collections, paths = collections_of(robot_paths), []
    for location in dict.fromkeys([Path.cwd(), *collections]):
        # The working directory may be a home directory: only a collection's own layout is followed there.
        paths += _index(str(location), location in collections, cache).matching(pattern)
    return list(dict.fromkeys(paths))


def _index(top: str, whole: bool, cache: Cache) -> _Index:
    """The index is made anew once any folder has changed."""
    kept: list[_Index] = cache.get((top, whole), None, list)
    if not (kept and kept[0].is_current()):
        kept[:] = [_Index(top, whole)]
        cache.note_change()
    return kept[0]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "__"))]
    except OSError:
        return []
