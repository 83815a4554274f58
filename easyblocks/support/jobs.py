"""Run Ninja and Cargo on the run's job slots."""

import re

from buildtool.build.api import Build

_FIRST_NINJA_WITH_JOBSERVER = 1, 13


def run_ninja(build: Build, command: str, arguments: str, *, step: str) -> None:
    """Ninja's jobs come and go with the pool's slots, if it can do that. Any other command gets a fixed number."""
    if _needs_a_number(build, command, step) or not _is_ninja_with_jobserver(build, command):
        build.run(f"{command} -j %(parallel)s {arguments}".strip(), step=step)
        return
    with build.job_fifo() as fifo:
        # A make before 4.4 fails on a fifo. It takes what follows "--" for a variable, while Ninja reads every word.
        # Cargo would hand the fifo to such a make, and looks no further if its own variable is set.
        env = {"MAKEFLAGS": f"-- --jobserver-auth=fifo:{fifo}", "CARGO_MAKEFLAGS": ""}
        build.run(f"{command} {arguments}".strip(), step=step, env=env)


def run_cargo(build: Build, command: str, *, step: str) -> None:
    """Cargo takes slots as make does. Where it gets no jobserver, it needs `-j`, or it would use every core."""
    if _needs_a_number(build, command, step):
        build.run(f"{command} -j %(parallel)s", step=step)
    else:
        build.run(command, step=step, parallel=True)


def is_serial(build: Build) -> bool:
    return build.recipe.most_jobs(2) == 1


def _needs_a_number(build: Build, command: str, step: str) -> bool:
    """Whether the recipe asks for a fixed number of jobs, or may change which program runs or what it is told."""
    line = " ".join((build[f"pre{step}opts"] or "", command, build[f"{step}opts"] or ""))
    if is_serial(build):
        return True
    return bool(re.search(r"%\(parallel\)s|MAKEFLAGS|\bPATH=|\s(-j|--jobs)", line))


def _is_ninja_with_jobserver(build: Build, command: str) -> bool:
    if command.split()[:1] != ["ninja"]:
        return False
    version = re.match(r"(\d+)\.(\d+)", build.run("ninja --version", check=False))
    return version is not None and (int(version[1]), int(version[2])) >= _FIRST_NINJA_WITH_JOBSERVER
