"""The observer that shows an operation on the terminal."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.cli.output import say, say_unmasked
from buildtool.operations.observer import Observer

if TYPE_CHECKING:
    from buildtool.scheduler.executor import Watcher


class Terminal(Observer):
    def __init__(self, *, json: bool) -> None:
        """With `json`, standard output is for the result alone."""
        self._json = json

    def say(self, message: str) -> None:
        say(message)

    def found(self, name: str, path: Path) -> None:
        say_unmasked(f"{name}: using {path}")

    def posted(self, message: str) -> None:
        if self._json:
            say(message)
        else:
            print(message)

    def watch(self, total: int) -> contextlib.AbstractContextManager[Watcher]:
        if sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb":
            from buildtool.cli.display.live import LiveProgress

            return LiveProgress(total)
        from buildtool.cli.display.progress import PlainProgress

        return contextlib.nullcontext(PlainProgress(total))
