"""Find lines in a log of any size, in constant memory."""

import os
import re
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.base.errors import ExternalError
from buildtool.base.frozen import Frozen

_BLOCK = 2**20
_LONGEST_LINE = 500
_TERMINAL_CODES = (
    r"\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


class Line(Frozen):
    number: int
    text: str


def printable(text: str) -> str:
    """The text without colours, or anything else that a terminal would act on."""
    return re.sub(_TERMINAL_CODES, "", text)


def lines_with(log: Path, words: Sequence[bytes], start: int, end: int | None = None) -> Iterator[Line]:
    """The lines between two offsets that hold any of the words. grep looks for many at once, which Python cannot."""
    grep = [b"grep", b"--text", b"--line-number", b"--fixed-strings", b"--", b"\n".join(words)]
    env = {"LC_ALL": "C", "PATH": f"{os.defpath}:{os.environ.get('PATH', os.defpath)}"}
    for first, block in _blocks(log, start, end):
        found = subprocess.run(grep, input=block, capture_output=True, env=env)
        if found.returncode not in (0, 1):
            raise ExternalError(f"grep cannot search {log}: {os.fsdecode(found.stderr).strip()}")
        for number, _, raw in (each.partition(b":") for each in found.stdout.split(b"\n")[:-1]):
            yield _line(first + int(number) - 1, raw)


def lines_around(log: Path, center: int, before: int, after: int, start: int, end: int | None = None) -> list[Line]:
    found: list[Line] = []
    for first, block in _blocks(log, start, end):
        if first > center + after:
            break
        if first + block.count(b"\n") >= center - before:
            numbered = enumerate(block.split(b"\n")[:-1], first)
            found += [_line(number, raw) for number, raw in numbered if center - before <= number <= center + after]
    return found


def last_lines(log: Path, count: int, start: int, end: int | None = None) -> list[Line]:
    blocks = deque(_blocks(log, start, end), maxlen=2)
    numbered = (each for first, block in blocks for each in enumerate(block.split(b"\n")[:-1], first))
    return [_line(number, raw) for number, raw in deque((each for each in numbered if each[1].strip()), maxlen=count)]


def _line(number: int, raw: bytes) -> Line:
    text = printable(raw[: _LONGEST_LINE * 8].decode(errors="replace")).rstrip()
    return Line(number, text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]} …")


def _blocks(log: Path, start: int, end: int | None) -> Iterator[tuple[int, bytes]]:
    """The log in blocks of whole lines, each with its first line's number. An endless line is cut short."""
    with open(log, "rb") as file:
        number = 1
        while skipped := file.read(min(_BLOCK, start - file.tell())):
            number += skipped.count(b"\n")
        rest = b""
        while data := file.read(_BLOCK if end is None else max(0, min(_BLOCK, end - file.tell()))):
            whole, newline, unfinished = (rest + data).rpartition(b"\n")
            rest = unfinished[:_BLOCK]
            if newline:
                yield number, whole + newline
                number += whole.count(b"\n") + 1
        if rest:
            yield number, rest + b"\n"
