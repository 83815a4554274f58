"""Progress on a terminal: a row for each running package, below the lines of those that have ended."""

import contextlib
import textwrap
import time
from dataclasses import dataclass, field
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from buildtool.base.wording import duration, size
from buildtool.cli.display.progress import PlainProgress
from buildtool.process.events import Downloading, Event, ExtensionsProgress, Outcome, Paused, Waiting

_FRAME_SECONDS = 0.25
"""The time between frames. Drawing more often would take the CPU from the compilers."""
_WIDE = 72
_BESIDE_NAMES = 40
"""The width of a row without its module and the names of its extensions."""


@dataclass
class _Row:
    step: str = ""
    began: float = field(default_factory=time.monotonic)
    download: Downloading | None = None
    extensions: ExtensionsProgress | None = None


class LiveProgress(PlainProgress):
    def __init__(self, total: int) -> None:
        super().__init__(total)
        self._rows: dict[str, _Row] = {}
        self._began = time.monotonic()
        self._drawn = 0.0
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("dots" if self._console.encoding == "utf-8" else "line", style="cyan")
        # No thread of its own, and no stand-ins for the standard streams: this process forks.
        self._live = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._live.stop()

    def notify(self, module: str, event: Event) -> None:
        if isinstance(event, Outcome | Paused):
            self._rows.pop(module, None)
        elif isinstance(event, Waiting):
            self.step(module, "waiting")
        elif isinstance(event, Downloading) and module in self._rows:
            self._rows[module].download = event
        elif isinstance(event, ExtensionsProgress) and module in self._rows:
            self._rows[module].extensions = event
        super().notify(module, event)
        if isinstance(event, Outcome):  # Its row must not stay below the line that says it has ended.
            self._draw()

    def step(self, module: str, step: str) -> None:
        row = self._rows.setdefault(module, _Row())
        row.step, row.extensions = step, None

    def line(self, text: str, colour: str) -> None:
        with contextlib.suppress(OSError):
            self._console.print(Text(text, colour), soft_wrap=True)

    def tick(self) -> None:
        if time.monotonic() - self._drawn >= _FRAME_SECONDS:
            self._draw()

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        with contextlib.suppress(OSError):
            self._live.update(self._frame(), refresh=True)

    def _frame(self) -> RenderableType:
        now, width = time.monotonic(), self._console.width
        table = Table.grid(padding=(0, 1))
        table.add_column(width=1)
        table.add_column(no_wrap=True, max_width=max(8, width - (50 if width >= _WIDE else 27)), style="bold")
        table.add_column(no_wrap=True, min_width=11)
        table.add_column(no_wrap=True, min_width=6, justify="right")
        room = width - max(map(len, self._rows), default=0) - _BESIDE_NAMES
        for module, row in list(self._rows.items())[: max(1, self._console.height - 2)]:
            cells: list[RenderableType] = [self._spinner, Text(module), row.step, duration(now - row.began)]
            if row.download and row.download.total and width >= _WIDE:
                cells += [ProgressBar(row.download.total, row.download.done, width=12), size(row.download.total)]
            elif row.download:
                done, total = row.download
                cells[2] = f"fetch {done / total:.0%}" if total else size(done)
            elif row.extensions:
                cells[2] = f"{row.step} {row.extensions.done}/{row.extensions.total}"
                if width >= _WIDE and room >= len("..."):
                    cells.append(
                        Text(textwrap.shorten(", ".join(row.extensions.running), room, placeholder="..."), "dim")
                    )
            table.add_row(*cells)
        return Group(
            table, Text(f"{self.finished} of {self.total} done, {duration(now - self._began)}", "dim", no_wrap=True)
        )
