"""Run the git program."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError


class Answer(NamedTuple):
    status: int
    output: str
    complaints: str


def run_git(arguments: Sequence[str], cwd: Path, env: Mapping[str, str], given: str = "") -> Answer:
    """Run git with `env` over the user's variables, and `given` as its input."""
    if not (program := shutil.which("git")):
        raise UsageError("this needs git, which is not on PATH")
    variables = {**os.environ, "LANGUAGE": "C", "LC_ALL": "C", **env}  # Some of its complaints are matched.
    done = subprocess.run([program, *arguments], cwd=cwd, env=variables, input=os.fsencode(given), capture_output=True)
    return Answer(done.returncode, os.fsdecode(done.stdout).removesuffix("\n"), os.fsdecode(done.stderr))
