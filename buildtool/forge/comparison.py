"""How a contribution differs from the nearest recipes and patches that exist."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.forge.contribution import Contribution
from buildtool.recipes.search_path import folders
from buildtool.recipes.versions import version_key


def differences(contribution: Contribution, collections: Sequence[Path]) -> Iterator[tuple[str, Path | None, str]]:
    """Yield each file's destination, the existing file that it is compared with, and the unified diff."""
    names = {recipe.path: recipe.name for recipe in contribution.recipes}
    for destination, path in contribution.files.items():
        *_, folder, filename = ["", *destination.split("/")]
        name = names.get(path, folder)
        pattern = f"{name}-*.eb" if path in names else filename
        others = [
            other
            for top in collections
            for each in folders(name)
            for other in (top / each).glob(pattern)
            if not other.samefile(path)
        ]
        nearest = max(others, key=lambda other: _closeness(name, filename, other.name), default=None)
        old_lines, old_name = (_lines(nearest), nearest.name) if nearest else ([], "/dev/null")
        diff = difflib.unified_diff(old_lines, _lines(path), old_name, filename, lineterm="")
        yield destination, nearest, "\n".join(diff)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()


def _closeness(name: str, wanted: str, other: str) -> tuple[object, ...]:
    """A sort key. Best is the same file, then the same toolchain and suffix, then the nearest older version."""
    (version, _, rest), (its_version, _, its_rest) = (
        each[len(name) + 1 : -3].partition("-") for each in (wanted, other)
    )
    words, its_words = ([word for word in each.split("-") if not word[:1].isdigit()] for each in (rest, its_rest))
    older = version_key(its_version) <= version_key(version)
    return (
        wanted == other,
        its_version[:1].isdigit(),
        words == its_words,
        older,
        version_key(its_version) if older else (),
        version_key(its_rest),
    )
