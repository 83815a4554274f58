"""The Python that a package is built for, which is seldom the one that runs bt."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from buildtool.build.api import Build

PROGRAMS = Path(__file__).with_name("programs")


class Interpreter(NamedTuple):
    executable: str
    version: str
    cache_tag: str
    """What it puts in the names of bytecode files, such as `cpython-312`."""
    paths: dict[str, str]
    """Where pip installs each kind of file for it, relative to a prefix."""


_known: dict[str | None, Interpreter] = {}


def interpreter_of(build: Build) -> Interpreter:
    """The `python` on the build's PATH. Each is asked only once."""
    program = shutil.which("python", path=build.env["PATH"])
    if program not in _known:
        answer = build.run(shlex.join(["python", "-B", str(PROGRAMS / "describe.py")]))
        _known[program] = Interpreter(**json.loads(answer.splitlines()[-1]))
    return _known[program]


def compile_bytecode(build: Build, files: Iterable[tuple[Path, Path]]) -> None:
    """Compile files, each given with the path that it will finally have."""
    if paths := [os.fsencode(path) for pair in files for path in pair]:
        with tempfile.NamedTemporaryFile() as listing:
            Path(listing.name).write_bytes(b"\0".join(paths))
            build.run(shlex.join(["python", "-BS", "-Wignore", str(PROGRAMS / "compile_files.py"), listing.name]))
