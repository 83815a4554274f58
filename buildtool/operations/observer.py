"""The interface through which a running operation reports messages and progress."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from buildtool.process.events import Event
    from buildtool.scheduler.executor import Watcher


class Observer:
    """An observer that ignores everything. A subclass overrides the methods that it needs."""

    def say(self, message: str) -> None:
        """Show a message to the user."""

    def found(self, name: str, path: Path) -> None:
        """Report which recipe a name was taken to mean."""

    def posted(self, message: str) -> None:
        """Show a result, such as the address of a posted report."""

    def watch(self, total: int) -> contextlib.AbstractContextManager[Watcher]:
        """A context manager for the watcher that shows the progress of a run of `total` packages."""
        return contextlib.nullcontext(_Unwatched())


class _Unwatched:
    def notify(self, module: str, event: Event) -> None:
        pass

    def tick(self) -> None:
        pass
