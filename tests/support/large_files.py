"""A git repository that keeps its .bin files with git-lfs."""

import subprocess

from support.project import GIT_ENV, git
from support.sandbox import PROGRAMS, write_files

PATH_WITH_LFS = f"{PROGRAMS.parent}/usr/bin:{GIT_ENV['PATH']}"


def repository_with_lfs(folder, files):
    """Return its commit."""
    write_files(folder, files)
    script = "git init; git lfs install --local; git lfs track '*.bin'; git add .; git -c user.name=t commit -m All"
    env = {**GIT_ENV, "PATH": PATH_WITH_LFS, "EMAIL": "t@localhost"}
    subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True, capture_output=True)
    return git(folder, "rev-parse", "HEAD")
