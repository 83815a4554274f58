"""The Python that a package is built for, which is seldom the one that runs bt."""

import json
import os
import shlex
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from buildtool.build.api import Build

_PROGRAMS = Path(__file__).with_name("programs")


class Interpreter(NamedTuple):
    executable: str
    version: str
    cache_tag: str
    """What it puts in the names of bytecode files, such as `cpython-312`."""
    paths: dict[str, str]
    """Where pip installs each kind of file for it, relative to a prefix."""


def interpreter_of(build: Build) -> Interpreter:
    """The `python` on the build's PATH. Extensions that are built aside share one answer."""
    shared = build.build_dir.parent / "python.json"
    if build.destdir and shared.exists():
        return Interpreter(**json.loads(shared.read_text()))
    answer = build.run(shlex.join(["python", "-B", str(_PROGRAMS / "describe.py")])).splitlines()[-1]
    if build.destdir:
        (draft := shared.with_suffix(f".{os.getpid()}")).write_text(answer)
        draft.replace(shared)
    return Interpreter(**json.loads(answer))


def compile_bytecode(build: Build, files: Iterable[tuple[Path, Path]]) -> None:
    """Compile files, each given with the path that it will finally have."""
    if paths := [os.fsencode(path) for pair in files for path in pair]:
        with tempfile.NamedTemporaryFile() as listing:
            Path(listing.name).write_bytes(b"\0".join(paths))
            build.run(shlex.join(["python", "-BS", "-Wignore", str(_PROGRAMS / "compile_files.py"), listing.name]))
