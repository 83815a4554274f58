"""The Build that an easyblock is handed."""

import contextlib
import os
import re
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from buildtool.base.errors import BuildError
from buildtool.base.files import is_inside
from buildtool.build.protocol import CommandResult, Dependency
from buildtool.build.steps import option_parameters
from buildtool.node.description import Node, cpu_features, describe_node
from buildtool.node.resources import differences
from buildtool.pipeline.build_spec import BuildSpec, Channels
from buildtool.pipeline.node_tool import install_node_tool
from buildtool.plan.checks.node_needs import unmet
from buildtool.process.command import run_command
from buildtool.process.events import Notice, Trial
from buildtool.process.slot_relay import limited_pipe, named_fifo
from buildtool.recipes.inputs import Source
from buildtool.recipes.names import variable_name
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import fill
from buildtool.sources.unpack import unpack
from buildtool.toolchains.build_toolchain import BuildToolchain

_MOST_EVIDENCE = 50_000
_JOBS = "%(parallel)s"
_FLAGS_FOR_ONE_MAKE = "BT_MAKEFLAGS"


@dataclass
class CurrentBuild:
    """The running build. It implements `buildtool.build.protocol.Build`, which documents what easyblocks may use."""

    spec: BuildSpec
    channels: Channels
    recipe: Recipe
    prefix: Path
    build_dir: Path
    source_dir: Path
    cwd: Path
    env: dict[str, str]
    run_templates: Mapping[str, str]
    """The templates that depend on the site and on the dependencies in use."""
    toolchain: BuildToolchain
    loaded: tuple[Dependency, ...]
    capabilities: tuple[str, ...]
    is_extension: bool = False
    thorough: bool = False
    destdir: str = ""
    borrowed: tuple[Path, ...] = ()
    sought: set[str] = field(default_factory=set)
    """The names that `looked_for` was given."""

    def beside(self, recipe: Recipe, *, is_extension: bool = False) -> "CurrentBuild":
        """A build of a part's recipe that starts with these directories and variables, and changes only its own."""
        return replace(self, recipe=recipe, is_extension=is_extension, env=dict(self.env))

    @property
    def destination(self) -> Path:
        return Path(f"{self.destdir}{self.prefix}")

    def looked_for(self, names: Iterable[str]) -> None:
        self.sought.update(names)

    @property
    def scratch(self) -> Path:
        return self.spec.work

    @property
    def files(self) -> Mapping[str, Path]:
        return self.spec.files

    @property
    def toolchain_variables(self) -> Mapping[str, str]:
        return self.toolchain.variables

    @property
    def resources(self) -> Mapping[str, str]:
        return self.spec.site.resources

    @property
    def templates(self) -> Mapping[str, str]:
        return {
            "builddir": str(self.build_dir),
            **self.run_templates,
            "installdir": str(self.prefix),
            "start_dir": f"{self.source_dir}/",
        }

    def __getitem__(self, parameter: str) -> Any:
        return self.recipe.get(parameter, self.templates)

    def fill(self, text: str) -> str:
        return str(fill(text, {**self.recipe.templates, **self.templates}))

    def root(self, package: str) -> str:
        return self.env.get(f"EBROOT{variable_name(package)}", "")

    def version(self, package: str) -> str:
        return self.env.get(f"EBVERSION{variable_name(package)}", "")

    def dependency(self, name: str) -> Dependency | None:
        return next((each for each in self.loaded if each.name == name), None)

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        whole = self.spec.recipe
        names = dict.fromkeys(each.name for each in (*whole.dependencies, *whole.builddependencies))
        return tuple(filter(None, map(self.dependency, names)))

    @property
    def has_first_sources(self) -> bool:
        recipes = (unit.recipe for unit in (self.spec.package, *self.spec.parts))
        first = next((recipe for recipe in recipes if recipe.sources), None)
        return bool(first and (first.name, first.sources) == (self.recipe.name, self.recipe.sources))

    def file(self, source: Source) -> Path:
        link = self.scratch / "sources" / source.filename
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):  # Another extension may have the same source.
                link.symlink_to(self.files[source.filename])
        return link

    def refuse_link_out(self, directory: Path) -> None:
        """Refuse to write in a directory of the build or the prefix that a link puts somewhere else."""
        for top in (self.scratch, self.prefix):
            if Path(os.path.normpath(directory)).is_relative_to(top) and not is_inside(directory, top):
                raise BuildError(
                    f"nothing is written to {directory}: a link takes it out of {top}, to {os.path.realpath(directory)}"
                )

    def unpack(self, source: Source, into: Path | None = None) -> None:
        self.channels.log.say(f"unpacking {source.filename}")
        into = into or self.build_dir
        self.refuse_link_out(into)
        into.mkdir(parents=True, exist_ok=True)
        if not source.extract_cmd:
            unpack(self.files[source.filename], source.filename, into, self["unpack_options"])
            return
        # The command may move, change or go by the name of its file, so it gets a copy with the recipe's name.
        copy = self.scratch / "inputs" / Path(source.filename).name
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(self.files[source.filename], copy)
        self.cwd = into
        self.run(fill(source.extract_cmd, self.templates).replace("%s", shlex.quote(str(copy))).replace("%%", "%"))

    def copy(self, source: Path, target: Path) -> None:
        whole = source.is_dir()
        directory = target if whole else target.parent
        self.refuse_link_out(directory)
        directory.mkdir(parents=True, exist_ok=True)
        links = "-P" if self["keepsymlinks"] and not source.is_relative_to(self.scratch / "sources") else "-L"
        # Without --remove-destination, cp writes through a link that is in a file's place.
        options = ["-RT", "--remove-destination", links, "--preserve=mode,timestamps", "--reflink=auto"]
        mode = target.stat().st_mode if whole else 0
        run_command(
            shlex.join(["cp", *options, f"{source}/." if whole else str(source), str(target)]),
            self.scratch,
            self.env,
            self.channels.log,
        )
        if whole:  # An archive's top directory may be private or read-only, which a prefix must not become.
            target.chmod(mode)

    def link(self, name: str, target: str | Path) -> None:
        (self.destination / name).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            (self.destination / name).symlink_to(target)

    def enter(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.cwd = directory

    @contextlib.contextmanager
    def installing_into(self, directory: Path) -> Iterator[None]:
        directory.mkdir(parents=True, exist_ok=True)
        before = self.prefix, self.destdir
        self.prefix, self.destdir = directory, ""
        try:
            yield
        finally:
            self.prefix, self.destdir = before

    def run(
        self,
        command: str,
        *,
        step: str = "",
        parallel: bool = False,
        check: bool = True,
        cwd: Path | str | None = None,
        env: Mapping[str, str | None] | None = None,
        seconds: float | None = None,
    ) -> CommandResult:
        before, after = (self[name] for name in option_parameters(step)) if step else ("", "")
        flags_variable = "MAKEFLAGS"
        if parallel and (for_one := _with_flags_for_last_make(command, f"{before} {after}")):
            command, flags_variable = for_one, _FLAGS_FOR_ONE_MAKE
        command = " ".join(filter(None, (before, command, after)))
        pool = self.channels.jobserver
        variables: dict[str, str | None] = dict(self.env)
        descriptors: tuple[int, ...] = ()
        with contextlib.ExitStack() as stack:
            if _JOBS in command or (parallel and self._most_jobs == 1):
                jobs = stack.enter_context(self.jobs())
                command = command.replace(_JOBS, str(jobs))
                if parallel:
                    variables[flags_variable] = f"-j{jobs}"
            elif parallel and self._most_jobs < pool.slots:
                limited = limited_pipe(pool, self.channels.send, self._most_jobs)
                variables[flags_variable], descriptors = stack.enter_context(limited)
            elif parallel:
                variables[flags_variable] = stack.enter_context(pool.for_make(self.channels.send))
                descriptors = pool.descriptors
            variables.update(env or {})
            given = {name: value for name, value in variables.items() if value is not None}
            directory = self.cwd / cwd if cwd else self.cwd
            return run_command(
                command, Path(directory), given, self.channels.log, descriptors, check=check, seconds=seconds
            )

    @property
    def node(self) -> Node:
        return describe_node(self.spec.site.node_variables)

    @property
    def cpu_features(self) -> set[str]:
        return cpu_features()

    @property
    def for_this_cpu(self) -> bool:
        return self.toolchain.for_this_cpu

    def jobs(self) -> contextlib.AbstractContextManager[int]:
        return self.channels.jobserver.share(self.channels.send, self._most_jobs)

    def job_fifo(self) -> contextlib.AbstractContextManager[Path]:
        return named_fifo(self.channels.jobserver, self.channels.send, self._most_jobs, self.scratch)

    @property
    def _most_jobs(self) -> int:
        return self.recipe.most_jobs(self.channels.jobserver.slots)

    def install_node_tool(self, declared: Mapping[str, Any]) -> None:
        declared = {**declared, **self.resources}
        for difference in differences(declared, self.spec.site.node_variables):
            self.tell(difference)
        install_node_tool(
            self.prefix, self.run("python -c 'import sys; print(sys._base_executable)'").strip(), declared
        )

    def skip(self, name: str, reason: str) -> None:
        self.channels.log.say(f"skipped {name}: {reason}")
        self.channels.send(Trial(name, "skipped", self.channels.log.secrets.mask(reason)))

    def trial(
        self,
        name: str,
        command: str,
        *,
        needs: Mapping[str, Any] | None = None,
        seconds: int = 600,
        figure: str = "",
        unit: str = "",
        on_request: bool = False,
    ) -> None:
        if on_request and not self.thorough:
            return
        if needs and (reasons := [reason for _, reason in unmet(needs, self.node)]):
            self.skip(name, "; ".join(reasons))
            return
        started, detail, mask = time.monotonic(), "", self.channels.log.secrets.mask
        (evidence := self.scratch / "evidence").write_text("")
        self.env["EVIDENCE"] = str(evidence)
        try:
            output = self.run(command, seconds=seconds)
            if figure and not (found := re.search(figure, output, re.MULTILINE)):
                raise BuildError(f"the output of '{name}' has nothing like {figure}")
            detail = f"{found[found.lastindex or 0]} {unit}".strip() if figure and found else ""
        except BuildError:
            with open(evidence, errors="replace") as file:
                lines = tuple(mask(file.read(_MOST_EVIDENCE)).splitlines())
            self.channels.send(Trial(name, "failed", "", round(time.monotonic() - started, 2), lines))
            raise
        self.channels.send(Trial(name, "passed", mask(detail), round(time.monotonic() - started, 2)))

    def warn(self, message: str) -> None:
        self.channels.log.say(f"warning: {message}")
        self.channels.send(Notice(self.channels.log.secrets.mask(message)))

    def tell(self, message: str) -> None:
        self.channels.log.say(message)
        self.channels.send(Notice(self.channels.log.secrets.mask(message.strip()), warning=False))


def _with_flags_for_last_make(command: str, options: str) -> str:
    """The command with the job slots given to its last make alone, since any other on the line may have to be serial.

    It is empty where the line is a single command, or the command names no make.
    """
    makes = list(re.finditer(r"(?:^|&&|;)\s*(?=g?make(?:\s|$))", command))
    if not makes or not re.search(r"[;&|\n]", command + options):
        return ""
    start = makes[-1].end()
    return f'{command[:start]}env MAKEFLAGS="${_FLAGS_FOR_ONE_MAKE} ${{MAKEFLAGS-}}" {command[start:]}'
