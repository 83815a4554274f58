"""Find in a build's output what the sandbox refused it, and say so in words that name the way out."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.process.confinement.policy import Policy

_READ_ONLY, _DENIED, _OTHER_MOUNT = "Read-only file system", "Permission denied", "Invalid cross-device link"
_INVALID = "Invalid argument"
_NO_NETWORK = ("Network is unreachable", "in name resolution", "not resolve host", "unable to resolve host")
_OF_A_GROUP = r"chang(ing|e) (group|ownership)|(preserving|setting) permissions|setfacl"
"""What fails with EINVAL in a user namespace, which knows only the user's first group."""
_PATH = r"(?<![\w.)}/:-])/[^:'\"`\u2019]*[^:'\"`\u2019\s]"
_PROGRAM = r"^/[^:]*: (?=.*: )"
_MOST_BYTES = 16 * 2**20
_MOST_LINES = 200
"""The most lines that are looked at for one text."""
_LONGEST_LINE = 8192


class Refusal(NamedTuple):
    kind: Literal["write", "own prefix", "link", "group", "network"]
    """A `link` between its own directories and a second `group` fail only in namespaces; `own prefix` only without."""
    line: str
    path: Path | None = None

    @property
    def advice(self) -> str:
        if self.kind == "network":
            return "A pull request's build has no network. If it must have one, add --allow-network."
        if self.kind == "link":
            return f"The sandbox cannot link or rename between these directories, so copy: {self.line}"
        if self.kind == "group":
            return (
                f"In the sandbox's user namespace, a build can name only your first group: {self.line}\n"
                "Give installs their group with the setting 'group', or build with --disable-sandbox."
            )
        what = f"a write to {self.path}" if self.path else f"a write: {self.line}"
        return (
            f"The sandbox refused {what}\nA build writes only to its build directory, its prefix and its TMPDIR. "
            "If it must write there too, name that directory in sandbox-allow."
        )


def suspect_lines(log: Path, start: int) -> list[tuple[int, str]]:
    """The lines from an offset on that tell of an error which the sandbox may have caused, each with its offset."""
    with open(log, "rb") as file:
        start = file.seek(max(start, log.stat().st_size - _MOST_BYTES))
        text = file.read(_MOST_BYTES)
    found = {}
    for words in (_READ_ONLY, _DENIED, _OTHER_MOUNT, _INVALID, *_NO_NETWORK):
        end = len(text)
        for _ in range(_MOST_LINES):
            if (place := text.rfind(words.encode(), 0, end)) < 0:
                break
            nearest = max(0, place - _LONGEST_LINE)
            end = max(nearest, text.rfind(b"\n", nearest, place) + 1)
            found[start + end] = os.fsdecode(text[end : place + _LONGEST_LINE].partition(b"\n")[0])
    return [(offset, line) for offset, line in sorted(found.items()) if not line.startswith("== ")]


def refusals_in(lines: list[str], policy: Policy, prefix: Path) -> Iterator[Refusal]:
    for line in lines:
        paths = list(map(Path, re.findall(_PATH, re.sub(_PROGRAM, "", line))))
        closed = next((path for path in reversed(paths) if not policy.lets_write(path)), None)
        if _DENIED in line and policy.held == "landlock":
            if prefix in paths:
                yield Refusal("own prefix", line, prefix)
            elif closed and closed not in policy.hidden and _user_can_write(closed):
                yield Refusal("write", line, closed)
        elif _READ_ONLY in line or _OTHER_MOUNT in line:
            if policy.confined and (closed or _READ_ONLY in line):
                yield Refusal("write", line, closed)
            elif policy.means == "namespaces" and _OTHER_MOUNT in line:
                yield Refusal("link", line)
        elif _INVALID in line and policy.means == "namespaces" and re.search(_OF_A_GROUP, line):
            yield Refusal("group", line)
        elif not policy.network and any(words in line for words in _NO_NETWORK):
            yield Refusal("network", line)


def _user_can_write(path: Path) -> bool:
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
    return not path.is_relative_to("/proc") and os.access(nearest, os.W_OK)
