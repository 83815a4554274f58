"""A plan: every package that a request needs, its state, and all that stands in the way."""

from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.frozen import Frozen
from buildtool.node.host import HostPackage
from buildtool.recipes.parts import Part, extensions_of, parts_of
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import Install
from buildtool.store.layout import Layout, Placement
from buildtool.store.receipt import extension_entry

State = Literal["missing", "installed", "outdated", "host"]
Action = Literal["none", "build", "republish"]
Extent = Literal["whole", "extensions", "module"]


class Problem(NamedTuple):
    kind: str
    message: str


class Package(Frozen):
    module: str
    recipe: Recipe | None
    """None for one that is installed, or not to be had, without a recipe that can be read."""
    path: Path | None
    named: bool
    state: State
    action: Action
    install: Install | None
    dependencies: tuple[str, ...] = ()
    builddependencies: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """What makes it outdated."""
    problems: tuple[Problem, ...] = ()
    reported: bool = False
    """A report on it is asked for, so it is really built, whatever is installed by then."""
    throwaway: bool = False
    extent: Extent = "whole"
    """How much of it a build makes anew."""
    anew: bool = False
    """A real build is asked for, so a binary cache will not do."""
    resume: bool = False
    host: HostPackage | None = None
    placement: Placement | None = None
    capabilities: tuple[str, ...] = ()
    """The GPUs that it is built for: those declared, or else this node's."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def needs(self) -> tuple[str, ...]:
        return self.dependencies + self.builddependencies

    @property
    def parts(self) -> list[Part]:
        """Those that a build makes."""
        if not self.recipe or self.extent == "module":
            return []
        if self.extent == "whole":
            return list(parts_of(self.recipe))
        kept = self.install.receipt.extensions if self.install and self.install.receipt else ()
        return [part for part in extensions_of(self.recipe) if extension_entry(part) not in kept]


class Plan(NamedTuple):
    packages: dict[str, Package]
    """By module, dependencies first."""
    layout: Layout

    @property
    def problems(self) -> list[Problem]:
        return [problem for package in self.packages.values() for problem in package.problems]
