"""Open a shell in a failed build's directory and environment."""

import os
import pty
import subprocess
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.install.policy import means_for, policy_of, read_reach, variables_under
from buildtool.operations.failed_builds import failed_builds
from buildtool.operations.lookup import choose
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.pipeline.build_directory import occupied
from buildtool.process import sandbox
from buildtool.process.confinement.policy import Mount, Policy
from buildtool.process.kept_variables import kept_variables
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
    """Run a shell where the build failed, confined as that was, and return its exit status."""
    settings, reach = workspace.settings, read_reach(scene.work)
    means = means_for(settings, reach.pull_request)
    with occupied(scene.work) as idle, sandbox.temporary_directory() as temporary:
        if not idle:
            raise UsageError(f"{scene.module} is being built, or another shell is open on it")
        policy = policy_of(settings, reach, scene.work, temporary, means)
        policy, advice = _with_prefix(policy, workspace.layout.prefix(scene.module))
        observer.say(f"{scene.module} failed in the {scene.step} step. Sandbox: {policy.held}. {advice}")
        own = {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"({scene.module}) \\W \\$ "}
        env = scene.variables | variables_under(policy, kept_variables(settings), workspace.secrets()) | own
        env["PATH"] = scene.variables.get("PATH", settings.host_path)
        streams = [os.dup(number) for number in (0, 1, 2)]
        ties = sandbox.Ties(descriptors=streams)
        status = sandbox.run(policy, lambda parent: _run_bash(scene.directory, env, streams), int, ties)
    return status if status >= 0 else 128 - status


def _with_prefix(policy: Policy, prefix: Path) -> tuple[Policy, str]:
    """Keep `make install` in the shell from harming an install that works, and say how."""
    resume = f"When it is mended: bt install --resume {prefix.parent.name}/{prefix.name}"
    if policy.means == "namespaces" and prefix.parent.is_dir():
        (scratch := policy.temporary / ".prefix").mkdir()
        if prefix.exists():
            policy = policy.replace(mounts=(Mount(scratch, prefix, writable=True),))
            return policy, f"In this shell its prefix is a scratch directory, so the previous install is safe. {resume}"
        others = tuple(prefix.parent.iterdir())
        mounts = (Mount(scratch, prefix.parent, writable=True),)
        policy = policy.replace(mounts=mounts, readable=(*policy.readable, *others))
        return policy, f"In this shell its prefix is a scratch directory. {resume}"
    if policy.confined:
        return policy, f"This shell cannot write to its prefix. {resume}"
    if prefix.exists():
        return policy, f"Do not install from this shell: that would change the previous install in {prefix}."
    return policy, resume


def _run_bash(directory: str, env: dict[str, str], streams: list[int]) -> int:
    """At a terminal the shell gets one of its own, so that nothing in it can type into the user's."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    if not os.isatty(0):
        return subprocess.run(["/bin/bash", "--norc"], cwd=directory, env=env).returncode
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(env)
    columns, rows = os.get_terminal_size(0)
    command = f"stty rows {rows} columns {columns}; PS1=$0 exec /bin/bash --norc -i"
    return os.waitstatus_to_exitcode(pty.spawn(["/bin/sh", "-c", command, env["PS1"]]))
