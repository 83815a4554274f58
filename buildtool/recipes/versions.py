"""The order of versions."""

import re

_PRERELEASE = re.compile(r"alpha|beta|dev|pre|rc")


def version_key(version: str) -> tuple[tuple[int, int, str], ...]:
    """A sort key by which 1.9 < 1.10rc1 < 1.10 < 1.10a < 1.10.1."""
    parts = re.findall(r"[0-9]+|[a-z]+", version.lower())
    key = []
    for index, part in enumerate(parts):
        if part.isdigit():
            key.append((3, int(part), ""))
        elif _PRERELEASE.fullmatch(part) or (part in ("a", "b") and index + 1 < len(parts)):
            key.append((0, 0, part))
        else:
            key.append((2, 0, part))
    return (*key, (1, 0, ""))
