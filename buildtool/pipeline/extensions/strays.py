"""Notice a file that a build aside has written straight into the prefix. Reusing that extension would lose it."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from buildtool.pipeline.extensions.trees import paths_below


class Strays:
    """It counts names and not paths, since a file may have reached its place through a link such as `lib64`."""

    def __init__(self, prefix: Path, *, is_wanted: bool) -> None:
        self._prefix = prefix
        self._expected: Counter[str] | None = None
        if is_wanted:
            with contextlib.suppress(OSError):  # A directory cannot be read.
                self._expected = Counter(entry.name for _, entry in paths_below(prefix)) + Counter(("lib", "lib64"))

    def expect(self, paths: Iterable[str] | None) -> None:
        """Note what an extension has put in the prefix. None if that is unknown, after which no stray is found."""
        if paths is None:
            self._expected = None
        elif self._expected is not None:
            self._expected.update(map(os.path.basename, paths))

    def find(self) -> str | None:
        """The name of one, if there is any."""
        if self._expected is not None:
            with contextlib.suppress(OSError):
                return next(iter(Counter(entry.name for _, entry in paths_below(self._prefix)) - self._expected), None)
        return None
