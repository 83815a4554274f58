"""A build's log: streamed to disk as bytes, with secrets masked on the way."""

import contextlib
import os
import shutil
from pathlib import Path

from buildtool.base.redaction import Secrets

_LONGEST_HELD = 2**16


class Log:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self.path = path
        self.secrets = secrets
        self._held = b""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = open(path, "ab")  # noqa: SIM115

    @property
    def descriptor(self) -> int:
        return self._file.fileno()

    @property
    def offset(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def say(self, text: str) -> None:
        """A line of bt's own."""
        self.end_line()
        self.write("".join(f"== {line}\n" for line in text.splitlines()).encode(errors="surrogateescape"))

    def write(self, data: bytes) -> None:
        """An unfinished line is held back, since the rest of a secret may be on its way."""
        data = self._held + data
        end = data.rfind(b"\n") + 1
        if len(data) - end > _LONGEST_HELD:
            data = self.secrets.mask_bytes(data)
            end = max(0, len(data) - self.secrets.longest)
        self._held = data[end:]
        self._file.write(self.secrets.mask_bytes(data[:end]))
        self._file.flush()

    def append(self, other: Path) -> int:
        """Copy another log, whose secrets are masked already, and return the offset at which it begins."""
        self.end_line()
        offset = self.offset
        with contextlib.suppress(FileNotFoundError), open(other, "rb") as file:
            shutil.copyfileobj(file, self._file)
        self._file.flush()
        return offset

    def end_line(self) -> None:
        if self._held:
            self.write(b"\n")
