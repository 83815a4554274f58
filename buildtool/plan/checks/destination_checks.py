"""Checks that a package's prefix is free, and that the user can write to every folder that its build needs."""

import functools
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from buildtool.plan.decision import Adopt
from buildtool.plan.plan import Package
from buildtool.plan.problem import Problem
from buildtool.recipes.extensions import parts_of
from buildtool.recipes.recipe import Recipe, derived
from buildtool.settings.values import Settings
from buildtool.sources.source_path import beside_recipe, by_name, in_source_path
from buildtool.store.installs import find_install
from buildtool.store.layout import Layout
from buildtool.store.leftovers import holds_only_leftovers
from buildtool.store.locks import closed_to_you
from buildtool.store.receipt import receipt_path


class Destinations:
    def __init__(self, settings: Settings, layout: Layout, collections: tuple[Path, ...]) -> None:
        self._settings, self._layout, self._collections = settings, layout, collections
        self._closed = functools.cache(self._find_closed)
        self._bookkeeping = (layout.lock_file, layout.journals)
        self._logs = str(settings.logs)

    def problems(self, package: Package, *, may_replace_files: bool) -> Iterator[Problem]:
        prefix = self._layout.prefix(package.module)
        if closed := next(filter(None, map(self._closed, self._written_to(package))), None):
            yield Problem("access", closed_to_you(closed))
        if isinstance(package.decision, Adopt) and not prefix.is_dir():
            yield Problem("prefix", f"--module-only: there is nothing in {prefix} to write a module for")
        if package.action != "build" or isinstance(package.decision, Adopt) or package.throwaway:
            return
        if not os.path.lexists(prefix):
            return
        if obstacle := self._obstacle_at(prefix, package):
            yield Problem("prefix", f"{prefix} {obstacle}")
        elif not (package.install or may_replace_files) and self._holds_strange_files(package.module):
            yield Problem(
                "prefix",
                f"{prefix} holds files that are not an install. Move them away; or "
                "replace them with --rebuild; or, if they are this package, write its module with --module-only.",
            )

    def _obstacle_at(self, prefix: Path, package: Package) -> str:
        """Why the prefix cannot be built in, if so. A rebuild renames it, so it must be this package's alone."""
        directory = self._layout.directory(package.module)
        if not directory.is_dir():
            kind = f"a link to {directory}, which is no directory" if prefix.is_symlink() else "not a directory"
            return f"is {kind}. Move it away."
        if os.path.ismount(directory):
            return "leads to the top of a file system, which cannot be renamed. Link it to a directory in there."
        receipt = package.install.receipt if package.install else None
        is_its_own = receipt.module == package.module if receipt else receipt_path(prefix).exists()
        if prefix.is_symlink() and os.listdir(directory) and not is_its_own:
            return f"is a link to {directory}, whose files are no install of it by bt. Link it to an empty directory."
        return ""

    def _holds_strange_files(self, module: str) -> bool:
        """Whether the prefix has files of neither an install nor a running build, which has a journal or a lock."""
        layout = self._layout
        if not ((prefix := layout.prefix(module)).is_dir() and os.listdir(prefix)):
            return False
        busy = layout.journal(module).exists() or layout.easybuild_lock(module).exists()
        return (
            not busy
            and prefix.is_dir()
            and not find_install(layout, module)
            and not holds_only_leftovers(layout, module)
        )

    def _written_to(self, package: Package) -> Iterator[Path | str]:
        layout, settings, module = self._layout, self._settings, package.module
        yield f"{self._logs}/{module}"
        if package.action == "build":
            yield settings.buildpath
            yield from self._source_folders(package)
        if not package.throwaway:
            yield from self._bookkeeping
            classes = ("all", package.recipe["moduleclass"]) if package.recipe else ("all",)
            yield from (os.path.dirname(layout.module_file(module, settings.module_syntax, each)) for each in classes)
            if package.action == "build":
                yield os.path.dirname(layout.directory(module))

    def _source_folders(self, package: Package) -> Iterator[Path]:
        """The folders that a missing source would be saved in. A read-only source path will do if it lacks none."""
        top, recipe = self._settings.sourcepath[0], package.recipe
        if not recipe or not self._has_closed_folder(top, _folders_by_name(recipe)):
            return
        for source in (file for part in package.parts for file in part.files):
            folders = (top, top / "by-checksum", (top / by_name(source)).parent)
            if not any(map(self._closed, folders)) or any(in_source_path(source, self._settings.sourcepath)):
                continue
            if not beside_recipe(source, recipe.path, self._collections):
                yield from folders

    def _has_closed_folder(self, top: Path, names: Collection[str]) -> bool:
        """A quick look, which spares most plans the reading of every extension's sources."""
        return any(self._closed(f"{top}/{name}") for name in ("", "by-checksum", *names))

    def _find_closed(self, path: Path | str) -> Path | None:
        """The path, or the nearest one above it that exists, if this user cannot write there."""
        if os.access(path, os.W_OK):
            return None
        return Path(path) if os.path.exists(path) else self._closed(os.path.dirname(path))


@derived
def _folders_by_name(recipe: Recipe) -> set[str]:
    """The folders of a source path that its sources and patches are saved in."""
    return {os.path.dirname(by_name(file)) for part in parts_of(recipe) for file in part.files}
