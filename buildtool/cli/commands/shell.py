import os
import signal
import subprocess
import sys
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.lookup import choose
from buildtool.cli.output import print_json, say
from buildtool.pipeline.build_directory import Point, build_directory, occupied, read_progress
from buildtool.pipeline.build_environment import kept_variables
from buildtool.process.private_mounts import mount_privately
from buildtool.recipes.names import Candidate


def run(context: Context) -> int:
    failed = _failed_builds(context)
    if context.arguments:
        module = choose(
            context, context.arguments[0], map(Candidate.guessed, failed), "has no failed build", "see 'bt log'"
        )
    elif not (module := max(failed, key=lambda each: failed[each][0].stat().st_mtime, default="")):
        raise UsageError(f"there is no failed build in {context.settings.buildpath}")
    work, point = failed[module]
    cwd = point.cwd if os.path.isdir(point.cwd) else str(work)
    if context.json:
        print_json({"module": module, "step": point.step, "directory": cwd, "variables": point.env})
        return 0
    env = {**kept_variables(context.settings), **point.env, "TERM": os.environ.get("TERM", "dumb")}
    with occupied(work) as idle:
        if not idle:
            raise UsageError(f"{module} is being built, or another shell is open on it")
        say(f"{module} failed in the {point.step} step. {_shield(context.layout.prefix(module), work)}")
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the shell's.
        shell = ["/bin/bash", "--norc", *["-i"] * sys.stdin.isatty()]
        status = subprocess.run(shell, cwd=cwd, env=env | {"PS1": f"({module}) \\W \\$ "}).returncode
    return status if status >= 0 else 128 - status


def _failed_builds(context: Context) -> dict[str, tuple[Path, Point]]:
    found: dict[str, tuple[Path, Point]] = {}
    for work in context.settings.buildpath.glob("*"):
        progress = read_progress(work)
        if progress and work == build_directory(context.settings, context.layout, progress.module):
            point = progress.failed or progress.resume  # One that was killed had no time to say where it failed.
            found |= {progress.module: (work, point)} if point else {}
    return found


def _shield(prefix: Path, work: Path) -> str:
    """Keep `make install` in the shell from harming an install that works."""
    if not prefix.exists():
        return f"When it is mended: bt install --resume {prefix.parent.name}/{prefix.name}"
    (work / "prefix").mkdir(exist_ok=True)
    if mount_privately([(work / "prefix", prefix)]):
        return "In this shell its prefix is a scratch directory, so the previous install is safe."
    return f"Do not install from this shell: that would change the previous install in {prefix}."
