"""All that an easyblock sees. The pipeline around it (fetch, unpack, patch, check, publish) is not its business."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

from buildtool.errors import BuildError
from buildtool.recipes.parameters import UNIMPLEMENTED, Parameter
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.shapes import COUNT, DICTIONARY, FLAG, LIST, TEXT, TEXT_OR_TEXTS, TEXTS, either, one_of

__all__ = [
    "COUNT",
    "DICTIONARY",
    "FLAG",
    "LIST",
    "TEXT",
    "TEXTS",
    "TEXT_OR_TEXTS",
    "UNIMPLEMENTED",
    "Build",
    "BuildError",
    "EasyBlock",
    "Parameter",
    "Recipe",
    "either",
    "one_of",
]


class Build(Protocol):
    """One package's build, while it runs."""

    recipe: Recipe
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

    def __getitem__(self, parameter: str) -> Any:
        """A parameter's value, with every template filled but `%(parallel)s`, which `run` fills."""

    def run(self, command: str, *, step: str = "", parallel: bool = False) -> str:
        """Run a bash command, and return the end of its output. It raises BuildError if the command fails.

        `step` (config, build, test or install) puts the recipe's `pre<step>opts` and `<step>opts` around it.
        With `parallel`, make shares the run's job slots. A command with `%(parallel)s` in it gets a fixed share.
        """

    def warn(self, message: str) -> None:
        """Tell the user, and the log."""


class EasyBlock:
    """What is particular to one build system. Each step does nothing unless it is overridden."""

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    """Those it adds to its base classes' and the common ones."""

    tests_by_default: ClassVar[bool] = False
    """Whether `test` is called for a recipe that sets neither `runtest` nor `test_cmd`."""

    def tools(self, recipe: Recipe) -> Iterable[str]:
        """The programs it runs, which the plan looks for on the host unless a dependency may bring them."""
        return ()

    def configure(self, build: Build) -> None:
        pass

    def compile(self, build: Build) -> None:
        pass

    def test(self, build: Build) -> None:
        pass

    def install(self, build: Build) -> None:
        pass

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        """What the install must have, where the recipe has no `sanity_check_paths`."""
        return {"dirs": ["bin", ("lib", "lib64")]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        """What must succeed, where the recipe has no `sanity_check_commands`."""
        return ()
