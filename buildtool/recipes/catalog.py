"""Where recipes are looked for, and in which order."""

import os
import re
import site
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from buildtool.errors import UsageError, nearest
from buildtool.recipes.names import Candidate, best_match, readings
from buildtool.recipes.places import RecipeError, RecipeFile
from buildtool.recipes.reader import Adjust, EasyblockParameters, read_file, read_recipe
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.versions import version_key

SHIPPED = Path(__file__).parents[2] / "easyconfigs"


def public_collections() -> list[Path]:
    """Where the package `easybuild-easyconfigs` puts its recipes, if it is installed."""
    bases = [sys.prefix, *([site.getuserbase()] if site.ENABLE_USER_SITE else [])]
    return [path for base in bases if (path := Path(base, "easybuild", "easyconfigs")).is_dir()]


def letter(name: str) -> str:
    return name[0].lower() if name[0].isalpha() else "0"


def folders(name: str) -> tuple[str, ...]:
    """The folders of a collection or a source path that may hold a package's files."""
    return f"{letter(name)}/{name}", name, letter(name), "."


def collection_of(path: Path) -> Path:
    """The top of the tree for `top/u/UCX/UCX-1.18.1.eb`; for any other recipe, its folder."""
    folder = Path(os.path.abspath(path)).parent
    in_tree = folder.name and path.name.startswith(f"{folder.name}-") and folder.parent.name == letter(folder.name)
    return folder.parent.parent if in_tree else folder


class Catalog:
    def __init__(
        self, robot_paths: Iterable[Path], easyblock_parameters: EasyblockParameters, adjust: Adjust | None = None
    ) -> None:
        self.robot_paths = tuple(robot_paths)
        self._public = public_collections()
        self.collections = (*self.robot_paths, SHIPPED, *self._public)
        self.locations = tuple(dict.fromkeys([Path.cwd(), *self.collections]))
        self._easyblock_parameters = easyblock_parameters
        self._adjust = adjust
        self._recipes: dict[Path, Recipe] = {}
        self._listings: dict[Path, list[str]] = {}
        self._found: dict[tuple[str, Path], Path | None] = {}

    def read(self, path: Path, *, keep: bool = True) -> Recipe:
        recipe = self._recipes.get(path) or self.evaluate(read_file(path))
        if keep:
            self._recipes[path] = recipe
        return recipe

    def evaluate(self, file: RecipeFile) -> Recipe:
        return read_recipe(file, self._easyblock_parameters, self._adjust)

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
        home = collection_of(parent)
        if (module, home) not in self._found:
            name, filename = module.partition("/")[0], f"{module.replace('/', '-')}.eb"
            places = (
                os.path.join(location, folder, filename)
                for location in dict.fromkeys([*self.robot_paths, home, *self.locations])
                # A public recipe never silently gets a shipped one.
                if not (location == SHIPPED and home in self._public and SHIPPED not in self.robot_paths)
                for folder in folders(name)
            )
            self._found[module, home] = next((Path(place) for place in places if os.path.isfile(place)), None)
        return self._found[module, home]

    def similar(self, query: str, beside: Path | None = None) -> list[str]:
        """The names of a few recipes that `query` comes close to: other versions, or else other names."""
        locations = dict.fromkeys([*([collection_of(beside)] if beside else []), *self.locations])
        wanted = query.replace("/", "-").removesuffix(".eb")
        name = _name_in(wanted)
        stems = [path.stem for location in locations for path in self._files(location, name.lower())]
        if versions := [stem for stem in stems if _name_in(stem).lower() == name.lower()]:
            return nearest(wanted, versions, count=3, cutoff=0)
        names = {
            _name_in(entry.removesuffix(".eb"))
            for location in locations
            for folder in (location, *([location / letter(name)] if name else []))
            for entry in self._list(folder)
            if folder != location or entry.endswith(".eb")
        }
        return nearest(name, names, count=3, cutoff=0.6)

    def search(self, pattern: re.Pattern[str]) -> Iterator[str]:
        """The path of each recipe whose file name matches, location by location."""
        seen: set[str] = set()
        for location in self.locations:
            # The working directory may be a home directory: only a collection's own layout is followed there.
            whole = location != self.locations[0] or location in self.robot_paths
            found = [(name, path) for name, path in _walk(str(location), whole) if pattern.search(name)]
            for _, path in sorted(found, key=lambda each: version_key(each[0][:-3])):
                if path not in seen:
                    seen.add(path)
                    yield path

    def _list(self, folder: Path) -> list[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = sorted(os.listdir(folder))
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                self._listings[folder] = []
        return self._listings[folder]

    def _files(self, location: Path, name: str) -> Iterator[Path]:
        """The files in a location that may be recipes of `name`, which is in lower case."""
        for parent in (location, location / letter(name)) if name else ():
            for folder in (parent, *(parent / entry for entry in self._list(parent) if entry.lower() == name)):
                for entry in self._list(folder):
                    lower = entry.lower()
                    if lower.endswith(".eb") and (lower.startswith(f"{name}-") or lower == f"{name}.eb"):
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


def _walk(top: str, whole: bool) -> Iterator[tuple[str, str]]:
    pending = [(top, whole)]
    while pending:
        folder, descend = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        for entry in entries:
            if entry.name.endswith(".eb"):
                yield entry.name, entry.path
            elif entry.name.startswith((".", "__")):
                continue
            elif (descend or (folder == top and len(entry.name) == 1)) and entry.is_dir(follow_symlinks=False):
                pending.append((entry.path, True))
