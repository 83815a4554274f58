"""The site's mirrors: folders or web addresses that are laid out like a source path."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import quote

from buildtool.base.files import sha256
from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Missing, Progress, Unavailable, download
from buildtool.sources.origins.protocol import Candidate, is_acceptable
from buildtool.sources.source_path import names_of


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    for mirror in settings.mirrors:
        get = partial(_fetch, mirror, source, settings.download_timeout, progress)
        yield Candidate("mirror", f"mirror {mirror}", get, authoritative=False)


def _fetch(mirror: str, source: Source, timeout: int, progress: Progress, target: Path) -> None:
    """Leave the right file in `target` if the mirror has it under any name, else a wrong one if it has that."""
    answered = False
    for name in names_of(source):
        try:
            download(f"{mirror.rstrip('/')}/{quote(name) if '://' in mirror else name}", target, timeout, progress)
        except Missing:
            continue
        if is_acceptable(source, sha256(target)):
            return
        answered = True
    if not answered:
        raise Unavailable("it does not have the file")
