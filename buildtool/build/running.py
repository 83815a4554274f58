"""The Build that an easyblock is handed."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from buildtool.build.events import Notice
from buildtool.build.jobserver import Jobserver
from buildtool.build.log import Log
from buildtool.build.runner import run_command
from buildtool.build.worker import Send
from buildtool.recipes.recipe import Recipe

_JOBS = "%(parallel)s"


class Channels(NamedTuple):
    """A job's ties to the run around it."""

    send: Send
    log: Log
    jobserver: Jobserver
    fair_share: int


class RunningBuild:
    def __init__(
        self, recipe: Recipe, prefix: Path, build_dir: Path, env: dict[str, str], rpath: bool, channels: Channels
    ) -> None:
        self.recipe = recipe
        self.prefix = prefix
        self.build_dir = self.source_dir = self.cwd = build_dir
        self.env = env
        self.channels = channels
        self._rpath = rpath

    @property
    def templates(self) -> Mapping[str, str]:
        return {
            "builddir": str(self.build_dir),
            "installdir": str(self.prefix),
            "rpath_enabled": str(self._rpath).lower(),
            "start_dir": f"{self.source_dir}/",
        }

    def __getitem__(self, parameter: str) -> Any:
        return self.recipe.get(parameter, self.templates)

    def run(self, command: str, *, step: str = "", parallel: bool = False) -> str:
        if step:
            command = " ".join(filter(None, (self[f"pre{step}opts"], command, self[f"{step}opts"])))
        pool = self.channels.jobserver
        most = min(pool.slots, self["maxparallel"] or pool.slots)
        env, descriptors = dict(self.env), tuple[int, ...]()
        with contextlib.ExitStack() as stack:
            if _JOBS in command or (parallel and most < pool.slots):
                jobs = stack.enter_context(pool.share(self.channels.fair_share, most))
                command = command.replace(_JOBS, str(jobs))
                env |= {"MAKEFLAGS": f"-j{jobs}"} if parallel else {}
            elif parallel:
                env["MAKEFLAGS"], descriptors = pool.makeflags, pool.descriptors
            return run_command(command, self.cwd, env, self.channels.log, descriptors)

    def warn(self, message: str) -> None:
        self.channels.log.say(f"warning: {message}")
        self.channels.send(Notice(message))
