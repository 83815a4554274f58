"""The text of a file that a user wrote, and errors that point into it."""

import io
import re
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError, describe_os_error

MAX_FILE_BYTES = 2 * 2**20
_USUAL_BYTES = 2**16
"""The size of the first read. A read allocates all that it asks for, so asking for the limit would be slow."""
_SHOWN_COLUMNS = 120


class Place(NamedTuple):
    """A stretch of one line in a file."""

    line: int
    column: int
    """The column is counted in characters, from 0."""
    width: int


class RecipeFile(NamedTuple):
    path: Path
    text: str

    def error(self, place: Place | None, message: str, hint: str = "") -> "RecipeError":
        return RecipeError(Diagnostic(self, place, message, hint))

    def find(self, text: str, start: Place | None) -> Place | None:
        """The first place of `text` from `start` on, or `start` itself if the file does not have it literally."""
        if start and text:
            pattern = rf"(?<!\w){re.escape(text)}(?!\w)" if text.isidentifier() else re.escape(text)
            for number, line in enumerate(self.text.split("\n")[start.line - 1 :], start.line):
                if text in line and not line.lstrip().startswith("#") and (word := re.search(pattern, line)):
                    return Place(number, word.start(), len(text))
        return start


class Diagnostic(NamedTuple):
    """What is wrong at a place in a file. As text, it shows the line and marks the place."""

    file: RecipeFile
    place: Place | None
    """The place of the mistake, or None if it concerns the whole file."""
    message: str
    hint: str = ""

    def __str__(self) -> str:
        file, place, message, hint = self
        if place is None:
            return f"{file.path}: {message}" + (f"; {hint}" if hint else "")
        lines = file.text.split("\n")
        line = lines[place.line - 1] if 0 < place.line <= len(lines) else ""
        skipped = max(0, place.column - _SHOWN_COLUMNS // 2) if len(line) > _SHOWN_COLUMNS else 0
        shown = "".join(c if c.isprintable() else " " for c in line[skipped : skipped + _SHOWN_COLUMNS])
        column = place.column - skipped
        marks = " " * column + "^" * max(1, min(place.width, len(shown) - column))
        return (
            f"{file.path}:{place.line}:{place.column + 1}: {message}\n"
            f"{place.line:>5} | {shown}\n"
            f"      | {marks} {hint}".rstrip()
        )


class RecipeError(UsageError):
    """A recipe cannot be read or edited."""

    def __init__(self, cause: Diagnostic | str) -> None:
        super().__init__(cause)
        self.cause = cause


class Invalid(Exception):
    """Something is wrong with a value. Whoever knows where the value stands turns this into a RecipeError."""

    def __init__(self, message: str, hint: str = "", *, near: str = "") -> None:
        super().__init__(message)
        self.message, self.hint, self.near = message, hint, near


def read_file(path: Path) -> RecipeFile:
    try:
        with open(path, "rb") as file:
            data = file.read(_USUAL_BYTES)
            if len(data) == _USUAL_BYTES:
                data += file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise RecipeError(describe_os_error(error)) from None
    if len(data) > MAX_FILE_BYTES:
        raise RecipeError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    try:
        return RecipeFile(path, io.StringIO(data.decode("utf-8-sig"), newline=None).read())
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode().split("\n")
        raise RecipeFile(path, error.object.decode(errors="replace")).error(
            Place(len(before), len(before[-1]), 1),
            f"the byte 0x{error.object[error.start]:02x} is not UTF-8",
            "save the file as UTF-8",
        ) from None
