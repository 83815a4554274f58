"""The base class of easyblocks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from buildtool.build.outline import Outline
from buildtool.build.protocol import Build
from buildtool.recipes.inputs import Source
from buildtool.recipes.parameters import Parameter
from buildtool.recipes.recipe import Recipe


class EasyBlock:
    """What is particular to one build system. Each step does nothing unless it is overridden."""

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    """The parameters that it adds to its base classes' and the common ones."""

    revision: ClassVar[int] = 0
    """A number to raise when a shipped easyblock's installs must be built again. A site's counts by its content."""

    uses_resources: ClassVar[bool] = False
    """Whether the setting `resources` shapes what it installs."""

    restores_variables: ClassVar[bool] = False
    """Whether unloading its module gives its `module_variables` their earlier values back."""

    tests_by_default: ClassVar[bool] = False
    """Whether `test` is called for a recipe that sets neither `runtest` nor `test_cmd`."""

    prebuilt: ClassVar[bool] = False
    """Whether others compiled what it installs, so that faults in the binaries are warnings."""

    eula: ClassVar[str] = ""
    """The address of licence terms that a site must accept first."""

    interpreter: ClassVar[str] = ""
    """A package that is taken from the host where no dependency brings it. For an extension, its language."""

    sourceless_with: ClassVar[str] = ""
    """A flag among its parameters with which an extension has no source, as with `nosource`."""

    normalises_extension_names: ClassVar[bool] = False
    """Whether its module names the extensions in lower case, and with `-` for `_`."""

    for_gpus_with: ClassVar[str] = ""
    """A flag among its parameters with which it gets the declared `build.capabilities`, though it has no CUDA."""

    is_alias: ClassVar[bool] = False
    """Whether it installs nothing, and its module is another name for that of the recipe's one dependency."""

    tool_packages: ClassVar[Mapping[str, str]] = {}
    """The package that brings each of its `tools`, where the two names differ. It adds to its base classes'."""

    def tools(self, recipe: Recipe) -> Iterable[str]:
        """The programs it runs, which the plan looks for on the host unless a dependency may bring them."""
        return ()

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        """What the plan should refuse: each a parameter, what is wrong with it, and perhaps the text to point at."""
        return ()

    def extract(self, build: Build, source: Source) -> None:
        build.unpack(source)

    def preload(self) -> None:
        """Import what its builds need. It is called once, before each extension gets a forked process."""

    def outline(self, build: Build) -> Outline | None:
        """What an unpacked and patched extension provides and needs. None keeps it in the listed order.

        With an outline it is built aside: the steps install into `build.destination`, and call `build.looked_for`.
        """
        return None

    def provides(self, build: Build, files: Sequence[str]) -> Iterable[str] | None:
        """The names by which a later build can find an extension's `files`, which are in `build.destination`.

        None means that any later build may have used them.
        """
        return None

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
        """Run more of the sanity check, which a recipe's own checks do not replace. It runs once for all extensions."""
