"""A collection of which only the files that a command needs are on disk."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.extensions import files_of
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.search_path import folders


class SparseCollection:
    """A catalog asks it for each file before it looks on disk. The files then are plain ones, below `top`."""

    def __init__(self, top: Path, paths: Iterable[str], write: Callable[[str], None]) -> None:
        """`write` puts the file of one of the `paths` on disk. They are relative to `top`."""
        self._top = f"{top}/"
        self._write = write
        self._entries: dict[str, set[str]] = {}
        """The names in each folder. The top's key is empty."""
        for path in paths:
            self._add(path)

    def listing(self, folder: Path) -> set[str]:
        """The names that a folder would hold if all files were written; none for a folder outside the collection."""
        relative = self._relative(folder)
        return set() if relative is None else self._entries.get(relative, set())

    def provide(self, path: str | Path) -> None:
        """Write the file, if the collection has it and it is not there yet."""
        if (relative := self._relative(path)) and relative not in self._entries:
            folder, _, name = relative.rpartition("/")
            if name in self._entries.get(folder, ()) and not os.path.lexists(self._top + relative):
                self._write(relative)

    def provide_for(self, recipe: Recipe) -> None:
        """Write the patches, sources and test scripts that the collection has for a recipe, wherever that lies."""
        home = recipe.path.parent
        with contextlib.suppress(RecipeError):  # It is reported where the recipe is checked.
            for source in files_of(recipe):
                self.provide(home / source.filename)
                for folder in folders(source.package):
                    self.provide(f"{self._top}{folder}/{source.filename}")
            for script in recipe["tests"]:
                self._provide_all((home / str(script)).parent)  # A script may use the files beside it.

    def _provide_all(self, folder: Path) -> None:
        for name in self.listing(folder):
            self.provide(folder / name)
            self._provide_all(folder / name)

    def _add(self, path: str) -> None:
        while path:
            folder, _, name = path.rpartition("/")
            if folder in self._entries:
                self._entries[folder].add(name)
                return
            self._entries[folder] = {name}
            path = folder

    def _relative(self, path: str | Path) -> str | None:
        whole = f"{os.path.normpath(path)}/"
        return whole[len(self._top) : -1] if whole.startswith(self._top) else None
