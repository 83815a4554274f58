"""What an easyblock or a hook is handed while a build runs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from buildtool.base.frozen import Frozen
from buildtool.recipes.inputs import Source
from buildtool.recipes.recipe import Recipe

if TYPE_CHECKING:
    from buildtool.node.description import Node
    from buildtool.toolchains.build_toolchain import BuildToolchain


class CommandResult(str):
    """The end of a command's output, as text, and how the command ended."""

    status: int
    """Its exit status; minus the signal if it was killed."""

    def __new__(cls, output: str, status: int = 0) -> Self:
        result = super().__new__(cls, output)
        result.status = status
        return result

    @property
    def ok(self) -> bool:
        """Whether the command succeeded. The result's own truth is that of its text."""
        return self.status == 0


class Dependency(Frozen):
    """A package that is loaded for a build."""

    name: str
    version: str
    """The version that is really in use, which for one from the host need not be the recipe's."""
    root: Path
    """Its prefix."""
    is_from_host: bool
    is_direct: bool
    """Whether the recipe lists it, in `dependencies` or `builddependencies`."""
    is_build_only: bool
    """Whether it is loaded for the build alone, and not with the package's module."""


class Build(Protocol):
    """The build of one package, component or extension, while it runs."""

    recipe: Recipe
    is_extension: bool
    capabilities: tuple[str, ...]
    """The CUDA compute capabilities to build for, where CUDA is a dependency."""
    thorough: bool
    """In the sanity check: whether `bt test` or a report asks for it."""
    prefix: Path
    """Where to install."""
    destdir: str
    """For an extension that is built aside, the directory to give as DESTDIR. It is empty for any other build."""
    borrowed: tuple[Path, ...]
    """The `destination` of each earlier extension that `env` names because it is not in the prefix yet."""
    build_dir: Path
    """Where the sources are unpacked."""
    source_dir: Path
    """The top of the first source, or `start_dir`."""
    cwd: Path
    """Where commands run. It starts as `source_dir`, and an easyblock may change it."""
    env: dict[str, str]
    """The environment of commands. An easyblock may change it."""
    toolchain: "BuildToolchain"
    """The compiler, MPI, BLAS and FFT library, and the options of `toolchainopts`."""

    @property
    def destination(self) -> Path:
        """Where to write the files that belong in `prefix`: that path below `destdir`."""

    def looked_for(self, names: Iterable[str]) -> None:
        """Note names that the build of an extension has looked for, whether it found them or not."""

    @property
    def toolchain_variables(self) -> Mapping[str, str]:
        """The part of `env` that comes from the toolchain."""

    def __getitem__(self, parameter: str) -> Any:
        """A parameter's value, with every template filled but `%(parallel)s`, which `run` fills."""

    def fill(self, text: str) -> str:
        """A text with its templates filled."""

    def root(self, package: str) -> str:
        """The prefix of a dependency; empty if there is no such dependency."""

    def version(self, package: str) -> str:
        """The version of a dependency that is really in use; empty if there is no such dependency."""

    def dependency(self, name: str) -> Dependency | None:
        """A package that is loaded, directly or through another, or that the host stands in for.

        None for any other: one that `filter-deps` took out, and in the sanity check a build dependency.
        """

    @property
    def dependencies(self) -> Sequence[Dependency]:
        """The direct ones that are loaded, in the recipe's order, with the build dependencies last."""

    @property
    def resources(self) -> Mapping[str, str]:
        """The site's setting `resources`, as in {"cpus": "8"}. An easyblock that installs it sets `uses_resources`."""

    def file(self, source: Source) -> Path:
        """A source, to be read only, under the name that it has in the recipe."""

    def unpack(self, source: Source, into: Path | None = None) -> None:
        """Unpack a source, by default into `build_dir`."""

    def copy(self, source: Path, target: Path) -> None:
        """Copy a file to a name, or the content of a directory into another."""

    def link(self, name: str, target: str | Path) -> None:
        """Make `name`, a path in the prefix, a symbolic link, unless something is there."""

    def enter(self, directory: Path) -> None:
        """Make it if need be, and run the next commands there."""

    def installing_into(self, directory: Path) -> AbstractContextManager[None]:
        """Make the directory if need be. Within the block, `prefix` and `%(installdir)s` name it."""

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
        """Run a bash command, and return the end of its output. With `check`, it raises BuildError if that fails.

        `step` (configure or config, build, test, install) puts the recipe's options for that step around it.
        With `parallel`, make shares the run's job slots: the last make that `command` names, and none in the recipe's
        options. A command with `%(parallel)s` in it gets a fixed share.
        `cwd` and `env` hold for this command alone. A relative `cwd` starts at the build's, and `env` is laid over the
        build's, where None unsets a variable. After `seconds` the command is killed, and has failed.
        """

    @property
    def node(self) -> "Node":
        """The machine that builds: its CPU, GPUs and memory, as far as this run may use them."""

    @property
    def cpu_features(self) -> set[str]:
        """The features of this node's CPU, as the kernel names them."""

    @property
    def for_this_cpu(self) -> bool:
        """Whether the build need run only on CPUs like this node's, as it does without `optarch`."""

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
        """Run a named check for the report, as an entry of the parameter `trials` does."""

    def jobs(self) -> AbstractContextManager[int]:
        """A share of the run's job slots, for work that is done in Python."""

    def job_fifo(self) -> AbstractContextManager[Path]:
        """A named fifo with the run's job slots, for one command that takes `--jobserver-auth=fifo:PATH`."""

    def install_node_tool(self, declared: Mapping[str, Any]) -> None:
        """Install `node-resources`, with these resources and the site's declared. It runs on the `python` in use."""

    def skip(self, name: str, reason: str) -> None:
        """Report a named check as skipped."""

    def warn(self, message: str) -> None:
        """Give the user a warning, and write it to the log."""

    def tell(self, message: str) -> None:
        """Give the user a message that is no warning, and write it to the log."""
