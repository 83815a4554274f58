"""Get a source from the first place that has its bytes."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.files import sha256
from buildtool.recipes.inputs import Source
from buildtool.recipes.language.constants import CONDA_SCHEME, PYPI_SCHEME
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.sources import source_path
from buildtool.sources.download import Missing, Progress, Unavailable, download
from buildtool.sources.origins.apt import Apt
from buildtool.sources.origins.cargo import fetch_crate
from buildtool.sources.origins.conda import fetch_from_channel
from buildtool.sources.origins.git import archive_git_source
from buildtool.sources.origins.pip import fetch_from_index


class Fetched(NamedTuple):
    filename: str
    path: Path
    sha256: str
    origin: str


class _Place(NamedTuple):
    origin: str
    label: str
    get: Callable[[Path], str | None]
    """Writes the file to a draft, and gives the name that it has there if it was found by its checksum."""
    path: Path | None = None
    """The file, if it is on this machine already."""


class Fetcher:
    def __init__(
        self, settings: Settings, collections: Sequence[Path], notice: Callable[[str], None], progress: Progress
    ) -> None:
        self._settings = settings
        self._collections = collections
        self._notice = notice
        self._progress = progress

    def fetch(self, source: Source, recipe: Recipe) -> Fetched:
        reasons: list[str] = []
        wrong_file = False
        doubtful: tuple[Fetched, str] | None = None
        top = self._settings.sourcepath[0]
        draft = top / f".{os.urandom(6).hex()}~"
        try:
            for place in chain(self._local_places(source, recipe), self._places(source)):
                try:
                    if not place.path:
                        top.mkdir(parents=True, exist_ok=True)
                    name = place.get(draft) or ""
                except Unavailable as unavailable:
                    reasons.append(f"{place.label}: {unavailable}")
                    continue
                path = place.path or draft
                if not _accepts(source, checksum := sha256(path)) or (
                    not source.checksums and _is_web_page(path, source)
                ):
                    reasons.append(f"{place.label}: {_mismatch(path, checksum, source)}")
                    wrong_file |= bool(
                        place.path or place.origin in ("upstream", "pip", "conda", "cargo")
                    ) and not _is_web_page(path, source)
                    if place.path:  # It may be a site's only copy of something, so it is never moved or replaced.
                        self._notice(f"{path} does not have the recipe's checksum; it is left as it is")
                    continue
                other = name if _is_another_release(name, source, recipe) else ""
                fetched = Fetched(
                    source.filename,
                    place.path or source_path.keep(draft, checksum, source, top, other),
                    checksum,
                    place.origin,
                )
                if not other:
                    return fetched
                # A checksum that was not updated with the version finds the old source. The name has the first say.
                doubtful = fetched, other
                reasons.append(f"{place.label}: the file with this checksum is {other}")
        finally:
            draft.unlink(missing_ok=True)
        if doubtful and not wrong_file:
            self._notice(
                f"{source.filename} has the checksum of {doubtful[1]}, which is used; is it the right version?"
            )
            return doubtful[0]
        raise self._failure(source, recipe, reasons, wrong_file and bool(source.checksums))

    def _local_places(self, source: Source, recipe: Recipe) -> Iterator[_Place]:
        beside = source_path.beside_recipe(source, recipe.path, self._collections)
        shelved = source_path.in_source_path(source, self._settings.sourcepath)
        for path in dict.fromkeys([*([beside] if beside else []), *shelved]):
            origin = "recipe" if path == beside else "source path"
            yield _Place(origin, str(path), lambda draft, path=path: source_path.known_as(path), path.absolute())  # type: ignore[misc]

    def _failure(self, source: Source, recipe: Recipe, reasons: list[str], wrong_file: bool) -> Exception:
        tried = [*reasons, f"origins: {', '.join(self._settings.origins) or 'none'}"]
        lines = "".join(f"\n  {line}" for line in tried)
        by_hand = f"put the file at {self._settings.sourcepath[0] / source_path.by_name(source)}"
        if instructions := recipe["download_instructions"]:
            by_hand += f"\n{instructions.strip()}"
        if wrong_file:
            complaint = f"no copy of {source.filename} has this checksum"
            where = recipe.describe("checksums", complaint, near=source.checksums[0])
            return UsageError(f"{where}{lines}\nIf that is the right file, run 'bt checksums --force'; else {by_hand}")
        return ExternalError(
            f"{source.filename} is not in the source path, and no origin gave it:{lines}\nTry again, or {by_hand}"
        )

    def _places(self, source: Source) -> Iterator[_Place]:
        get = partial(download, timeout=self._settings.download_timeout, progress=self._progress)
        environ = self._settings.environ
        how = environ, self._settings.download_timeout, self._progress
        for origin in self._settings.origins:
            if origin == "mirrors":
                for mirror in self._settings.mirrors:
                    yield _Place("mirror", f"mirror {mirror}", partial(self._from_mirror, mirror, source))
            elif origin == "apt" and source.checksums and Apt.is_there():
                yield _Place(
                    origin,
                    origin,
                    lambda draft: Apt(self._settings.environ).fetch(source.checksums, draft, self._progress),
                )
            elif origin == "pip":
                for url in dict.fromkeys(url for url in source.urls if url.startswith(PYPI_SCHEME)):
                    project, _, filename = url.removeprefix(PYPI_SCHEME).partition("/")
                    yield _Place(origin, origin, partial(fetch_from_index, project, filename, source.checksums, *how))
            elif origin == "conda":
                for url in (url.removeprefix(CONDA_SCHEME) for url in source.urls if url.startswith(CONDA_SCHEME)):
                    yield _Place(origin, f"conda {url}", partial(fetch_from_channel, url, *how))
            elif origin == "cargo" and source.crate and not source.git:
                name, version = source.crate
                yield _Place(origin, origin, partial(fetch_crate, name, version, source.checksums, environ))
            elif origin == "upstream" and source.git:
                yield _Place(
                    origin,
                    f"{source.git.url}/{source.git.repo_name}.git",
                    partial(archive_git_source, source.git, source.filename),
                )
            elif origin == "upstream":
                yield from (
                    _Place(origin, url, partial(get, url)) for url in source.urls if "://" in url or url[0] == "/"
                )

    def _from_mirror(self, mirror: str, source: Source, draft: Path) -> None:
        """Leave the right file in `draft` if the mirror has it under any name, else a wrong one if it has that."""
        answered = False
        for name in source_path.names_of(source):
            try:
                address = f"{mirror.rstrip('/')}/{quote(name) if '://' in mirror else name}"
                download(address, draft, self._settings.download_timeout, self._progress)
            except Missing:
                continue
            if _accepts(source, sha256(draft)):
                return
            answered = True
        if not answered:
            raise Unavailable("it does not have the file")


def _accepts(source: Source, checksum: str) -> bool:
    """The plan lets a source come here without a checksum only if it has a commit, lies with the recipe or is tried."""
    return not source.checksums or checksum in source.checksums


def _is_another_release(name: str, source: Source, recipe: Recipe) -> bool:
    """Whether the version in a file's other name is neither in this name nor the recipe's."""
    version = re.search(r"[-_]v?(\d+(?:\.\d+)*)", name)
    if not version or name == source.filename or not re.search(r"\d", Path(source.filename).stem):
        return False
    pattern = r"(?<!\d)(?<!\d\.)" + version[1].replace(".", r"[._-]?") + r"(?!\.?\d)"
    return not re.search(pattern, f"{source.filename} {recipe.version}")


def _is_web_page(path: Path, source: Source) -> bool:
    with open(path, "rb") as file:
        start = file.read(200).lstrip().lower()
    return start.startswith((b"<!doctype html", b"<html")) and not source.filename.endswith((".html", ".htm"))


def _mismatch(path: Path, checksum: str, source: Source) -> str:
    if _is_web_page(path, source):
        return "a web page, not the file"
    return f"its checksum is {checksum} ({path.stat().st_size:,} bytes)"
