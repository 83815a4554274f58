"""What an origin provides."""

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Progress


class Candidate(NamedTuple):
    """One way to get a source, which has not been tried yet."""

    origin: str
    """The word for it in receipts and records."""
    label: str
    """Its name in messages."""
    get: Callable[[Path], str | None]
    """Writes the file to the given path, or raises Unavailable. If found by checksum, returns its name there."""
    authoritative: bool = True
    """Whether a file with another checksum casts doubt on the recipe, rather than on this copy."""
    path: Path | None = None
    """The file, if it is on this machine already. Then `get` writes nothing."""


class Origin(Protocol):
    def candidates(self, source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
        """The ways in which this origin may give the source; none if it is not for such sources."""


def load_origin(name: str) -> Origin:
    """The module for one of ORIGINS."""
    return importlib.import_module(f"{__package__}.{name}")


def is_acceptable(source: Source, checksum: str) -> bool:
    """Whether a file will do. The plan allows no checksum only for a commit, a file beside the recipe, or --try-*."""
    return not source.checksums or checksum in source.checksums
