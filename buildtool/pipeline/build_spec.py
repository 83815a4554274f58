"""What the pipeline is given, and what it gives back. Nothing here leads to the settings, the plan or the store."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from buildtool.base.frozen import Frozen
from buildtool.build.api import Dependency, EasyBlock
from buildtool.node.host import HostPackage
from buildtool.pipeline.build_directory import Point
from buildtool.process.jobserver import Jobserver
from buildtool.process.log import Log
from buildtool.process.sandbox import Parent
from buildtool.recipes.recipe import Recipe
from buildtool.store.environment import Environment

Kind = Literal["package", "component", "extension"]


class UnitSpec(Frozen):
    """The package, or one of its components or extensions."""

    kind: Kind
    recipe: Recipe
    easyblock: type[EasyBlock]
    position: int = 0
    """Its index in the recipe's list."""
    wanted: bool = True
    """False for one that is only checked: it comes with its language, or the install has it already."""
    may_be_present: bool = False
    """True where no receipt tells whether the install has it, so that its language must be asked."""
    unknown_options: tuple[str, ...] = ()
    inputs: str = ""
    """A digest of a part's own parameters, sources and patches. It is empty where nothing is built."""


class Dependencies(Frozen):
    """The packages that are loaded for one purpose: to build, or to check."""

    environments: tuple[Environment, ...] = ()
    """The environments of the installed packages, in the order of loading."""
    hosts: tuple[HostPackage, ...] = ()
    """The packages that are taken from the host."""
    described: tuple[Dependency, ...] = ()
    """All the packages, as an easyblock sees them."""


class Site(Frozen):
    """The few values that come from the settings."""

    kept_variables: Mapping[str, str]
    host_path: str
    node_variables: Mapping[str, str]
    """The variables that limit this node's cores, memory and GPUs."""
    optarch: str | None
    rpath_below: Path | None
    """The directory whose libraries a binary finds through its RPATH. None where the site wants no RPATH."""
    resources: Mapping[str, str]
    templates: Mapping[str, str]
    hooks: Mapping[str, Callable[..., None]]
    device_code_must_fit: bool = False
    """Whether device code that lacks a compute capability fails an install, and is not just warned of."""


class Inputs(Frozen):
    """The digests that tell whether a failed build can be resumed."""

    parameters: Mapping[str, str]
    of_every_step: str
    """The fingerprint's key, without the parameters and the sources of extensions."""
    builds: dict[str, str]
    """The id of each build that this one loads, or reaches through their links."""


class Built(Frozen):
    """What the receipt learns from the pipeline."""

    environment: Environment
    cpu_target: str


class Archive(NamedTuple):
    """A build from a binary cache."""

    path: Path
    built: Built


class BuildSpec(Frozen):
    module: str
    package: UnitSpec
    parts: tuple[UnitSpec, ...]
    """Its components, then its extensions."""
    prefix: Path
    work: Path
    """The build directory, with all else that the pipeline needs to write."""
    site: Site
    to_run: Dependencies
    capabilities: tuple[str, ...]
    """The CUDA compute capabilities to build for."""
    checked_capabilities: tuple[str, ...]
    """The compute capabilities that the built device code must cover."""
    thorough: bool
    to_build: Dependencies = Dependencies()
    searched: tuple[str, ...] = ()
    """The names of the packages whose directories the compiler's flags name, in order."""
    files: Mapping[str, Path] = MappingProxyType({})
    """Where each source and patch is, by its name in the recipe."""
    ccache: Path | None = None
    """ccache's directory, whose `bin` has the links that stand for the compilers."""
    inputs: Inputs | None = None
    """None where nothing is built."""
    resume: Point | None = None
    """Where to go on, in what a failed build left in `work`."""
    keep_going: bool = False
    """Whether the other extensions are built and checked after one has failed."""
    reuses_extensions: bool = False
    """Whether unchanged extensions are taken from `previous`."""
    extends: bool = False
    """Whether the prefix starts as a copy of the install, to which extensions are added."""
    archive: Archive | None = None
    """What a restore unpacks."""
    previous: Path | None = None
    """Where the install that is being replaced can be read, once `Pipeline.free_prefix` has been called."""
    holds_old_install: bool = False
    """Whether the old install is in the prefix until the pipeline sends `FreePrefix`."""

    @property
    def recipe(self) -> Recipe:
        return self.package.recipe


class FreePrefix(NamedTuple):
    """The pipeline's one request to its parent: move the old install out of the prefix."""


class Channels(NamedTuple):
    """The pipeline's ties to the run around it."""

    parent: Parent
    log: Log
    jobserver: Jobserver
    held_events: list[object] | None = None
    """Where events go instead, in the process of an extension whose attempt may yet be discarded."""

    def send(self, event: object) -> None:
        if self.held_events is None:
            self.parent.send(event)
        else:
            self.held_events.append(event)
