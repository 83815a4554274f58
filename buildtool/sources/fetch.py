"""Get a source: from this machine if it is here, else from the first origin that has its bytes."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.files import sha256
from buildtool.recipes.inputs import Source
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.sources import source_path
from buildtool.sources.download import Progress, Throttled, Unavailable
from buildtool.sources.origins.protocol import Candidate, is_acceptable, load_origin

_LONG_PAUSES = (10, 20, 40, 80, 160)
"""The waits for a server that says 429, as EasyBuild has them."""
_LONGEST_PAUSE = 600


class Fetched(NamedTuple):
    filename: str
    path: Path
    sha256: str
    origin: str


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
        throttled: list[tuple[Candidate, float]] = []
        wrong_file = False
        doubtful: tuple[Fetched, str] | None = None
        top = self._settings.sourcepath[0]
        draft = top / f".{os.urandom(6).hex()}~"
        try:
            for candidate in chain(self._candidates(source, recipe), self._after_waiting(source, throttled)):
                try:
                    if not candidate.path:
                        top.mkdir(parents=True, exist_ok=True)
                    name = candidate.get(draft) or ""
                except Unavailable as unavailable:
                    reasons.append(f"{candidate.label}: {unavailable}")
                    if isinstance(unavailable, Throttled):
                        throttled.append((candidate, unavailable.pause))
                    continue
                path = candidate.path or draft
                checksum = sha256(path)
                if mismatch := _mismatch(path, checksum, source):
                    # With its checksum, a pull request could name the file next time, and read it.
                    told = "it has another checksum" if self._settings.pull_request else mismatch
                    reasons.append(f"{candidate.label}: {told}")
                    wrong_file |= candidate.authoritative and not _is_web_page(path, source)
                    if candidate.path:  # It may be a site's only copy of something, so it is never moved or replaced.
                        self._notice(f"{path} does not have the recipe's checksum; it is left as it is")
                    continue
                other = name if _is_another_release(name, source, recipe) else ""
                kept = candidate.path or source_path.keep(draft, checksum, source, top, other)
                fetched = Fetched(source.filename, kept, checksum, candidate.origin)
                if not other:
                    return fetched
                # A checksum that was not updated with the version finds the old source, so the search goes on.
                doubtful = fetched, other
                reasons.append(f"{candidate.label}: the file with this checksum is {other}")
        finally:
            draft.unlink(missing_ok=True)
        if doubtful and not wrong_file:
            self._notice(
                f"{source.filename} has the checksum of {doubtful[1]}, which is used; is it the right version?"
            )
            return doubtful[0]
        raise self._failure(source, recipe, reasons, wrong_file and bool(source.checksums))

    def _candidates(self, source: Source, recipe: Recipe) -> Iterator[Candidate]:
        # A pull request gets a file from the user's own folders only by knowing its checksum.
        collections = () if self._settings.pull_request and not source.checksums else self._collections
        beside = source_path.beside_recipe(source, recipe.path, collections)
        stored = source_path.in_source_path(source, self._settings.sourcepath)
        for path in dict.fromkeys(filter(None, [beside, *stored])):
            origin = "recipe" if path == beside else "source path"
            yield Candidate(origin, str(path), partial(_first_name, path), path=path.absolute())
        for name in _in_order(self._settings.origins, source):
            yield from load_origin(name).candidates(source, self._settings, self._progress)

    def _after_waiting(self, source: Source, throttled: list[tuple[Candidate, float]]) -> Iterator[Candidate]:
        """The candidates that said 429, again and again while they do. The caller adds each of those to `throttled`."""
        for least in _LONG_PAUSES:
            if not throttled:
                return
            pause = max(least, min(_LONGEST_PAUSE, *(asked for _, asked in throttled)))
            self._notice(f"{source.filename}: its server has too many requests; asking again in {pause:.0f} s")
            time.sleep(pause)
            again = [candidate for candidate, _ in throttled]
            throttled.clear()
            yield from again

    def _failure(self, source: Source, recipe: Recipe, reasons: list[str], wrong_file: bool) -> Exception:
        tried = [*dict.fromkeys(reasons), f"origins: {', '.join(self._settings.origins) or 'none'}"]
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


def _in_order(origins: Sequence[str], source: Source) -> Sequence[str]:
    """Without a checksum the first answer counts, so an index does not come before the recipe's own first address."""
    if source.checksums or not (source.urls and "://" in source.urls[0]) or not {"pip", "upstream"} <= set(origins):
        return origins
    return list(dict.fromkeys([*origins[: origins.index("pip")], "upstream", *origins]))


def _first_name(path: Path, draft: Path) -> str:
    """`Candidate.get` for a file on this machine, which is used where it lies."""
    return source_path.known_as(path)


def _is_another_release(name: str, source: Source, recipe: Recipe) -> bool:
    """Whether the version in a file's other name is neither in this name nor the recipe's."""
    if source.git and source.git.commit and source.git.commit[:8] in name:  # Several crates may share one commit.
        return False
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
    """Why a file is not the source; empty if it is."""
    if checksum not in source.checksums and _is_web_page(path, source):
        return "a web page, not the file"
    if not is_acceptable(source, checksum):
        return f"its checksum is {checksum} ({path.stat().st_size:,} bytes)"
    return ""
