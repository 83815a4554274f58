"""What a name such as `ucx-1.x.eb`, `ucx` or `UCX/1.18.1` means, among recipes or among installs."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from buildtool.recipes.versions import version_key


class Candidate(NamedTuple):
    module: str
    version: str
    suffix: str

    @classmethod
    def guessed(cls, module: str) -> "Candidate":
        """A candidate of which only the module's name is known."""
        return cls(module, module.partition("/")[2].partition("-")[0], "")


def package_of(module: str) -> str:
    """`UCX` for `UCX/1.18.1`."""
    return module.partition("/")[0]


def readings(query: str) -> Iterator[tuple[str, str]]:
    """Each way to read `query` as a name and a version, in lower case, with the longest name first."""
    query = query.lower().removesuffix(".eb")
    if "/" in query:
        name, _, version = query.partition("/")
        yield name, version
        return
    yield query, ""
    for dash in reversed(list(re.finditer("-", query))):
        yield query[: dash.start()], query[dash.end() :]


def best_match(query: str, candidates: Iterable[Candidate]) -> Candidate | None:
    """The exact match; else the newest, where one without a suffix wins over one with."""
    candidates = list(candidates)
    for name, version in readings(query):
        pattern = _pattern(version)
        ranked = []
        for candidate in candidates:
            own_name, _, full = candidate.module.lower().partition("/")
            forms = (full, full.removesuffix(candidate.suffix.lower()), candidate.version.lower())
            if own_name == name and any(map(pattern.fullmatch, forms)):
                same_case = query.startswith(candidate.module[: len(name)])
                rank = (full == version, same_case, not candidate.suffix, version_key(candidate.version))
                ranked.append(((*rank, full == forms[2], version_key(full)), candidate))
        if ranked:
            return max(ranked)[1]
    return None


def _pattern(version: str) -> re.Pattern[str]:
    if not version:
        return re.compile(".*")
    parts = re.split("([.-])", version)
    ends = [*parts[1:], "-"]
    return re.compile(
        "".join(
            re.escape(part) if part != "x" else "[^-.]+" if end == "." else "[^-]+"
            for part, end in zip(parts, ends, strict=True)
        )
    )


def variable_name(name: str) -> str:
    """A package's name as it stands in `EBROOT...`."""
    return re.sub(r"\W", "", name.replace("-", "MIN").replace("+", "PLUS")).upper()
