"""Who is told what an operation does, while it runs."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from buildtool.process.events import Event
    from buildtool.scheduler.executor import Watcher


class Observer:
    """This one listens to nothing. A subclass overrides what it wants to hear."""

    def say(self, message: str) -> None:
        """Something that the user should know."""

    def found(self, name: str, path: Path) -> None:
        """The recipe that a name was taken to mean."""

    def posted(self, message: str) -> None:
        """Where a report has gone."""

    def watch(self, total: int) -> contextlib.AbstractContextManager[Watcher]:
        """What follows the `total` packages of one run, from its start to its end."""
        return contextlib.nullcontext(_Unwatched())


class _Unwatched:
    def notify(self, module: str, event: Event) -> None:
        pass

    def tick(self) -> None:
        pass
