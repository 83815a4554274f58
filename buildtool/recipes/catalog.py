"""Find a recipe by its name or its module, and read it."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.base.answer_cache import Cache
from buildtool.base.diagnostics import RecipeError, RecipeFile, read_file
from buildtool.base.errors import UsageError, nearest
from buildtool.recipes.declarations import Easyblocks
from buildtool.recipes.names import Candidate, best_match, readings
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.search_path import SHIPPED, collection_of, collections_of, folders, letter, public_collections

if TYPE_CHECKING:
    from buildtool.recipes.reader import Adjust
    from buildtool.recipes.sparse_collection import SparseCollection


class Catalog:
    """The recipes in the working directory and on the search path."""

    def __init__(
        self,
        robot_paths: Sequence[Path],
        easyblocks: Easyblocks,
        adjust: "Adjust | None" = None,
        cache: Cache | None = None,
        sparse: "SparseCollection | None" = None,
    ) -> None:
        """`sparse` stands for one of the `robot_paths`. It is told only of recipes that do not come from the cache."""
        self.robot_paths = tuple(robot_paths)
        self.collections = collections_of(robot_paths)
        self.locations = tuple(dict.fromkeys([Path.cwd(), *self.collections]))
        self.cache = cache or Cache()
        self._easyblocks = easyblocks
        self._adjust = adjust
        self._sparse = sparse
        self._recipes: dict[Path, tuple[Recipe, int]] = {}
        self._listings: dict[Path, list[str]] = {}
        self._found: dict[tuple[str, str], Path | None] = {}
        self._homes = functools.cache(collection_of)
        self._search_order = functools.cache(self._order_from)

    def read(self, path: Path, *, keep: bool = True) -> Recipe:
        """The recipe in a file. With `keep`, it is remembered and cached."""
        if known := self._recipes.get(path):
            return known[0]
        file = read_file(path)
        if not keep:
            return self.evaluate(file)
        # A hook may look at anything, so what it has seen is not cached.
        recipe = (
            self.evaluate(file) if self._adjust else self.cache.get(str(path), file.text, lambda: self.evaluate(file))
        )
        recipe.attach(self._easyblocks)
        self._recipes[path] = recipe, len(recipe.derived)
        return recipe

    def evaluate(self, file: RecipeFile) -> Recipe:
        from buildtool.recipes.reader import read_recipe

        recipe = read_recipe(file, self._easyblocks, self._adjust)
        if self._sparse:
            self._sparse.provide_for(recipe)
        return recipe

    def close(self) -> None:
        """Tell the cache if more has been derived from a recipe since it was read."""
        if any(len(recipe.derived) != before for recipe, before in self._recipes.values()):
            self.cache.note_change()

    def locate(self, query: str) -> Path:
        """The file that a path or a name on the command line means."""
        if os.path.isfile(query) and (query.lower().endswith(".eb") or "/" in query):
            return Path(query)
        if query.count("/") > 1 or ("/" in query and (query.startswith((".", "/")) or query.endswith(".eb"))):
            raise UsageError(f"{query}: no such file")
        for location in self.locations:
            if path := self._match(location, query):
                return path
        similar = self.similar(query)
        hint = f"Did you mean {' or '.join(similar)}?" if similar else "'bt search' lists the recipes there are."
        raise UsageError(f"no recipe matches '{query}'. {hint}\n  looked in: {', '.join(map(str, self.locations))}")

    def find(self, module: str, parent: Path) -> Path | None:
        """The recipe of a module that the recipe at `parent` depends on."""
        home = self._homes(parent)
        if (module, home) not in self._found:
            name, filename = module.partition("/")[0], f"{module.replace('/', '-')}.eb"
            paths = (
                f"{location}/{folder}/{filename}"
                for location, names in self._search_order(home)
                for folder in folders(name)
                if (filename if folder == "." else folder.partition("/")[0]) in names
            )
            self._found[module, home] = next((Path(path) for path in paths if self._is_file(path)), None)
        return self._found[module, home]

    def _is_file(self, path: str) -> bool:
        if self._sparse:
            self._sparse.provide(path)
        return os.path.isfile(path)

    def _order_from(self, home: str) -> list[tuple[str, set[str]]]:
        """The locations to search, each with its entries, so that most files need not be looked for."""
        locations = dict.fromkeys([*self.robot_paths, Path(home), *self.locations])
        if Path(home) in public_collections() and SHIPPED not in self.robot_paths:
            del locations[SHIPPED]  # A public recipe never silently gets a shipped one.
        return [(str(location), set(self._list(location))) for location in locations]

    def similar(self, query: str, beside: Path | None = None) -> list[str]:
        """The names of a few recipes that `query` comes close to: other versions, or else other names."""
        locations = self.locations
        if beside:
            locations = tuple(dict.fromkeys([Path(collection_of(beside)), *locations]))
        wanted = query.replace("/", "-").removesuffix(".eb")
        name = _name_in(wanted)
        stems = [path.stem for location in locations for path in self._files(location, name.lower())]
        if versions := [stem for stem in stems if _name_in(stem).lower() == name.lower()]:
            return nearest(wanted, versions, count=3, cutoff=0)
        by_letter = [location / letter(name) for location in locations] if name else []
        entries = [entry for location in locations for entry in self._list(location) if entry.endswith(".eb")]
        entries += [entry for folder in by_letter for entry in self._list(folder)]
        names = {_name_in(entry.removesuffix(".eb")) for entry in entries}
        return nearest(name, names, count=3, cutoff=0.6)

    def completions(self, start: str) -> list[str]:
        """Shell completions for `start`: package names, and the recipes of a name that is typed in full."""
        if not start:
            return []
        start, names = start.lower(), set[str]()
        for location in self.locations:
            entries = (each for each in self._list(location) if each.endswith(".eb"))
            names.update(
                _name_in(each.removesuffix(".eb")) for each in (*entries, *self._list(location / letter(start)))
            )
        typed = {name for name, _ in readings(start)} & set(map(str.lower, names))
        files = [path.name for name in typed for location in self.locations for path in self._files(location, name)]
        return [*(name for name in names if name.lower() not in typed), *files]

    def _list(self, folder: Path) -> list[str]:
        if folder not in self._listings:
            try:
                names = set(os.listdir(folder))
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                names = set()
            if self._sparse:
                names |= self._sparse.listing(folder)
            self._listings[folder] = sorted(names)
        return self._listings[folder]

    def _files(self, location: Path, name: str) -> Iterator[Path]:
        """The files in a location that may be recipes of `name`, which is in lower case."""
        if not name:
            return
        for parent in (location, location / letter(name)):
            for folder in (parent, *(parent / entry for entry in self._list(parent) if entry.lower() == name)):
                for entry in self._list(folder):
                    lower = entry.lower()
                    if lower.endswith(".eb") and (lower.startswith(f"{name}-") or lower == f"{name}.eb"):
                        if self._sparse:
                            self._sparse.provide(folder / entry)
                        yield folder / entry

    def _match(self, location: Path, query: str) -> Path | None:
        paths = {path: name for name, _ in readings(query) for path in self._files(location, name)}
        wanted = query.replace("/", "-").lower().removesuffix(".eb")
        if exact := [path for path in paths if path.stem.lower() == wanted]:
            return max(exact, key=lambda path: path.name.startswith(query.replace("/", "-")))
        candidates = {self._candidate(path): path for path in reversed(paths)}
        best = best_match(query, candidates)
        return candidates[best] if best else None

    def _candidate(self, path: Path) -> Candidate:
        try:
            recipe = self.read(path)
        except RecipeError:
            # It stays in the running: if it is the newest, its error is better than a silent older version.
            name = _name_in(path.stem)
            return Candidate.guessed(f"{name}/{path.stem[len(name) + 1 :]}")
        return Candidate(recipe.module, recipe.version, recipe.versionsuffix)


def _name_in(stem: str) -> str:
    return re.split(r"-(?=\d|x$|x\.)", stem, maxsplit=1)[0]
