"""All that an easyblock sees. The pipeline around it (fetch, unpack, patch, check, publish) is not its business."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from buildtool.errors import BuildError
from buildtool.plan.cuda import compiler_problem
from buildtool.recipes.constants import PYPI_SOURCE
from buildtool.recipes.inputs import Source
from buildtool.recipes.parameters import OWN_OPTIONS, UNIMPLEMENTED, Parameter
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.shapes import (
    COUNT,
    DICTIONARY,
    FLAG,
    LIST,
    TEXT,
    TEXT_OR_TEXTS,
    TEXTS,
    either,
    list_of,
    one_of,
    record,
)
from buildtool.recipes.versions import version_key
from buildtool.store.environment import variable_name

if TYPE_CHECKING:
    from buildtool.node.description import Node

__all__ = [
    "COUNT",
    "DICTIONARY",
    "FLAG",
    "LIST",
    "OWN_OPTIONS",
    "PYPI_SOURCE",
    "TEXT",
    "TEXTS",
    "TEXT_OR_TEXTS",
    "UNIMPLEMENTED",
    "Build",
    "BuildError",
    "EasyBlock",
    "Parameter",
    "Recipe",
    "Source",
    "compiler_problem",
    "either",
    "list_of",
    "one_of",
    "record",
    "resource_mistakes",
    "variable_name",
    "version_key",
]


def resource_mistakes(declared: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    """Each key of a declaration of resources that is wrong, and how."""
    from buildtool.node.resources import mistakes

    return mistakes(declared)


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
    build_dir: Path
    """Where the sources are unpacked."""
    source_dir: Path
    """The top of the first source, or `start_dir`."""
    cwd: Path
    """Where commands run. It starts as `source_dir`, and an easyblock may change it."""
    env: dict[str, str]
    """The environment of commands. An easyblock may change it."""
    toolchain_variables: Mapping[str, str]
    """The part of it that comes from the toolchain."""

    def __getitem__(self, parameter: str) -> Any:
        """A parameter's value, with every template filled but `%(parallel)s`, which `run` fills."""

    def fill(self, text: str) -> str:
        """A text with its templates filled."""

    def root(self, package: str) -> str:
        """The prefix of a dependency; empty if there is no such dependency."""

    def version(self, package: str) -> str:
        """The version of a dependency that is really in use; empty if there is no such dependency."""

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

    def run(self, command: str, *, step: str = "", parallel: bool = False, check: bool = True) -> str:
        """Run a bash command, and return the end of its output. With `check`, it raises BuildError if that fails.

        `step` (config, build, test or install) puts the recipe's `pre<step>opts` and `<step>opts` around it.
        With `parallel`, make shares the run's job slots. A command with `%(parallel)s` in it gets a fixed share.
        """

    @property
    def node(self) -> "Node": ...

    @property
    def cpu_features(self) -> set[str]:
        """Those of this node, as the kernel names them."""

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

    def install_node_tool(self, declared: Mapping[str, Any]) -> None:
        """Install `node-resources`, with these resources and the site's declared. It runs on the `python` in use."""

    def skip(self, name: str, reason: str) -> None:
        """Report a named check as skipped."""

    def warn(self, message: str) -> None:
        """Tell the user, and the log."""


class EasyBlock:
    """What is particular to one build system. Each step does nothing unless it is overridden."""

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    """Those it adds to its base classes' and the common ones."""

    revision: ClassVar[int] = 0
    """Raise it in an easyblock that ships when its installs must be built again. A site's counts by its content."""

    uses_resources: ClassVar[bool] = False
    """Whether the setting `resources` shapes what it installs."""

    tests_by_default: ClassVar[bool] = False
    """Whether `test` is called for a recipe that sets neither `runtest` nor `test_cmd`."""

    prebuilt: ClassVar[bool] = False
    """Whether others compiled what it installs, so that faults in the binaries are warnings."""

    eula: ClassVar[str] = ""
    """The address of licence terms that a site must accept first."""

    interpreter: ClassVar[str] = ""
    """A package that is taken from the host where no dependency brings it."""

    def tools(self, recipe: Recipe) -> Iterable[str]:
        """The programs it runs, which the plan looks for on the host unless a dependency may bring them."""
        return ()

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        """What the plan should refuse: each a parameter, what is wrong with it, and perhaps the text to point at."""
        return ()

    def extract(self, build: Build, source: Source) -> None:
        build.unpack(source)

    def builds_components(self, build: Build) -> bool:
        return True

    def configure(self, build: Build) -> None:
        pass

    def compile(self, build: Build) -> None:
        pass

    def test(self, build: Build) -> None:
        pass

    def install(self, build: Build) -> None:
        pass

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        """Search paths for the module beside the usual ones, in the form of `modextrapaths`."""
        return {}

    def module_variables(self, build: Build) -> Mapping[str, str]:
        return {}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        """What the install must have, where the recipe has no `sanity_check_paths`."""
        return {"dirs": ["bin", ("lib", "lib64")]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        """What must succeed, where the recipe has no `sanity_check_commands`."""
        return ()

    def default_module(self, build: Build) -> str:
        """What its language calls the package, where the recipe has no `modulename`."""
        return build.recipe.name

    def presence_test(self, build: Build, name: str) -> str:
        """A command that succeeds if its language finds the package `name`. It is part of every sanity check."""
        return ""

    def check(self, build: Build) -> None:
        """More of the sanity check, which a recipe's own checks do not replace. Called once for all extensions."""
