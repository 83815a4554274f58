"""Find the files of an extension that is built in the prefix, by comparing the prefix before and after."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from buildtool.pipeline.extensions import trees

_FREE_SECONDS = 5
_MOST_SHARE = 0.1
"""Comparing takes longer as the prefix grows, so beyond `_FREE_SECONDS` it gets only this share of the step's time."""


class Installed(NamedTuple):
    listing: trees.Listing
    only_adds: bool


class PrefixWatch:
    def __init__(self, prefix: Path, *, is_wanted: bool) -> None:
        self._prefix, self._is_wanted = prefix, is_wanted
        self._began, self._spent = time.monotonic(), 0.0
        self._snapshot: trees.Snapshot | None = None

    def forget(self) -> None:
        """Note that something else has written to the prefix."""
        self._snapshot = None

    def begin(self) -> None:
        if not self._is_wanted or self._spent > _FREE_SECONDS + _MOST_SHARE * (time.monotonic() - self._began):
            self._snapshot = None
        elif not self._snapshot:
            with self._comparing():
                self._snapshot = trees.Snapshot(self._prefix)

    def end(self, tree: Path) -> Installed | None:
        """Copy what has been installed since `begin` to `tree`. None if that is unknown, or files were removed."""
        changes = None
        if self._snapshot:
            with self._comparing():
                changes = self._snapshot.update()
        if not changes or changes.has_removed_files:
            return None
        try:
            listing = trees.list_files(self._prefix, changes.paths).listing
            tree.mkdir(parents=True)
            trees.copy_files(self._prefix, tree, listing)
        except OSError:  # The extension is installed all the same. It just cannot be reused.
            return None
        return Installed(listing, only_adds=not changes.has_changed_files)

    @contextlib.contextmanager
    def _comparing(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except OSError:  # A directory cannot be read.
            self._snapshot = None
        self._spent += time.monotonic() - began
