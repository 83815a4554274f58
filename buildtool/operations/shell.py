"""Open a shell in a failed build's directory and environment."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.operations.failed_builds import failed_builds
from buildtool.operations.lookup import choose
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.pipeline.build_directory import occupied
from buildtool.process.kept_variables import kept_variables
from buildtool.process.private_mounts import mount_privately
from buildtool.recipes.names import Candidate


class Scene(NamedTuple):
    """Where a build was when it failed."""

    module: str
    step: str
    directory: str
    variables: dict[str, str]
    work: Path


def find_scene(workspace: Workspace, name: str | None) -> Scene:
    """The directory and environment of the named failed build or, without a name, of the latest one."""
    failed = {module: each for module, each in failed_builds(workspace).items() if each.point}
    if name is not None:
        module = choose(workspace, name, map(Candidate.guessed, failed), "has no failed build", "see 'bt log'")
    elif not (module := max(failed, key=lambda each: failed[each].directory.stat().st_mtime, default="")):
        raise UsageError(f"there is no failed build in {workspace.settings.buildpath}")
    _, work, point = failed[module]
    assert point
    return Scene(module, point.step, point.cwd if os.path.isdir(point.cwd) else str(work), point.env, work)


def open_shell(workspace: Workspace, scene: Scene, observer: Observer) -> int:
    """Run a shell where the build failed, and return its exit status."""
    own = {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"({scene.module}) \\W \\$ "}
    with occupied(scene.work) as idle:
        if not idle:
            raise UsageError(f"{scene.module} is being built, or another shell is open on it")
        advice = _shield(workspace.layout.prefix(scene.module), scene.work)
        observer.say(f"{scene.module} failed in the {scene.step} step. {advice}")
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the shell's.
        shell = ["/bin/bash", "--norc", "-i"] if sys.stdin.isatty() else ["/bin/bash", "--norc"]
        env = kept_variables(workspace.settings) | scene.variables | own
        status = subprocess.run(shell, cwd=scene.directory, env=env).returncode
    return status if status >= 0 else 128 - status


def _shield(prefix: Path, work: Path) -> str:
    """Keep `make install` in the shell from harming an install that works."""
    if not prefix.exists():
        return f"When it is mended: bt install --resume {prefix.parent.name}/{prefix.name}"
    (work / "prefix").mkdir(exist_ok=True)
    if mount_privately([(work / "prefix", prefix)]):
        return "In this shell its prefix is a scratch directory, so the previous install is safe."
    return f"Do not install from this shell: that would change the previous install in {prefix}."
