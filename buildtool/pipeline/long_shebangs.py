"""Installed scripts whose first line is longer than the kernel reads: shorten it, or name them."""

import functools
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from buildtool.base.errors import BuildError
from buildtool.base.files import writable
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.store.manifest import walk

_MOST_READ = 2 * 4096


def shorten_shebangs(build: CurrentBuild, path_of_module: Callable[[], str]) -> None:
    """Have `env` start the interpreter. `path_of_module` gives the PATH of a user who has loaded the module."""
    path_of_module, limit = functools.cache(path_of_module), _longest_line()
    stuck = []
    for name, entry in walk(build.prefix):
        line = _shebang(entry)
        if len(line) > limit:
            if shorter := _through_env(os.fsdecode(line), path_of_module(), limit):
                with writable(script := Path(entry)):
                    script.write_bytes(shorter + script.read_bytes()[len(line) :])
            else:
                stuck.append(name)
    if not stuck:
        return
    programs = [name for name in stuck if os.path.dirname(name) in ("bin", "sbin")]
    message = (
        f"{(programs or stuck)[0]} cannot start: its '#!' line is longer than the {limit} bytes that the kernel reads, "
        "and its interpreter is not on the module's PATH. Add that to 'dependencies', or use a shorter prefix."
    )
    if programs:
        raise BuildError(message)
    build.warn(message)


def _longest_line() -> int:
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return 255 if release >= (5, 1) else 127


def _shebang(entry: os.DirEntry[str]) -> bytes:
    """The first line of an executable script; empty for any other file."""
    if not (entry.is_file(follow_symlinks=False) and entry.stat().st_mode & 0o111 and os.access(entry, os.R_OK)):
        return b""
    with open(entry, "rb") as file:
        line = file.readline(_MOST_READ)
    return line.rstrip() if line.startswith(b"#!") else b""


def _through_env(line: str, path: str, limit: int) -> bytes:
    """The same line with the interpreter by name. Empty if that name would start another program, or none."""
    interpreter, *arguments = line.removeprefix("#!").split() or [""]
    name = os.path.basename(interpreter)
    found = shutil.which(name, path=path)
    if not (found and os.path.exists(interpreter) and os.path.samefile(found, interpreter)):
        return b""
    words = ["-S", name, *arguments] if arguments else [name]
    shorter = os.fsencode(" ".join(["#!/usr/bin/env", *words]))
    return shorter if len(shorter) <= limit else b""
