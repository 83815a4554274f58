"""A plan: every package that a request needs, its state, and all that stands in the way."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.base.frozen import Frozen
from buildtool.node.host import HostPackage
from buildtool.plan.decision import Adopt, BuildWhole, Decision, Extend, Keep, Republish, UseHost
from buildtool.plan.graph import InstallGraph
from buildtool.plan.problem import Problem
from buildtool.recipes.extensions import Part, extensions_of, parts_of
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import Install
from buildtool.store.layout import Layout, Placement
from buildtool.store.receipt import extension_entry

State = Literal["missing", "installed", "outdated", "host"]
Action = Literal["none", "build", "republish"]
_MOST_REASONS = 3


class Change(NamedTuple):
    """One way in which an install is not what a build would make now."""

    what: str
    """A parameter, a file, a setting or a package."""
    words: str = ""
    """The reason as a clause. Empty if "`what` changed" says it all."""
    by_settings: bool = False
    """Whether the change comes from this command's options, which may simply lack those of the original build."""


def in_words(changes: Sequence[Change]) -> str:
    plain = [change.what for change in changes if not change.words]
    clauses = [change.words for change in changes if change.words]
    if len(clauses) > _MOST_REASONS + 1:
        clauses[_MOST_REASONS:] = [f"and {len(clauses) - _MOST_REASONS} more"]
    return "; ".join([f"{', '.join(plain)} changed", *clauses] if plain else clauses)


class Package(Frozen):
    module: str
    recipe: Recipe | None
    """Its recipe. None if no recipe can be found or read, or the package comes from the host."""
    path: Path | None
    named: bool
    state: State
    decision: Decision
    install: Install | None
    dependencies: tuple[str, ...] = ()
    builddependencies: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """The dependencies that filter-deps took out."""
    changes: tuple[Change, ...] = ()
    """What makes it outdated."""
    problems: tuple[Problem, ...] = ()
    placement: Placement | None = None
    capabilities: tuple[str, ...] = ()
    """The GPUs that it is built for: those declared, or else this node's."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def needs(self) -> tuple[str, ...]:
        return self.dependencies + self.builddependencies

    @property
    def action(self) -> Action:
        """The decision in one word. Whatever runs the pipeline is a build."""
        if isinstance(self.decision, BuildWhole | Extend | Adopt):
            return "build"
        return "republish" if isinstance(self.decision, Republish) else "none"

    @property
    def whole_build(self) -> BuildWhole | None:
        return self.decision if isinstance(self.decision, BuildWhole) else None

    @property
    def throwaway(self) -> bool:
        return bool(self.whole_build and self.whole_build.throwaway)

    @property
    def resumes(self) -> bool:
        return bool(self.whole_build and self.whole_build.resume)

    @property
    def reported(self) -> bool:
        return bool(self.whole_build and self.whole_build.reported)

    @property
    def host(self) -> HostPackage | None:
        return self.decision.found if isinstance(self.decision, UseHost) else None

    @property
    def replaces(self) -> bool:
        """Whether a new build takes the place of its install."""
        return bool(self.whole_build and self.install) and not self.throwaway

    @property
    def parts(self) -> list[Part]:
        """The parts that its build makes."""
        if not self.recipe or isinstance(self.decision, Adopt):
            return []
        if not isinstance(self.decision, Extend):
            return list(parts_of(self.recipe))
        kept = self.install.receipt.extensions if self.install and self.install.receipt else ()
        return [part for part in extensions_of(self.recipe) if extension_entry(part) not in kept]


class Plan(NamedTuple):
    packages: dict[str, Package]
    """The packages by module, dependencies first."""
    layout: Layout
    installs: InstallGraph
    together: frozenset[str] = frozenset()
    """The packages that are installed in one transaction, all or none."""

    @property
    def problems(self) -> list[Problem]:
        return [problem for package in self.packages.values() for problem in package.problems]

    def runs_with(self, module: str) -> Sequence[str]:
        """What a package needs to run once the plan is carried out. For one that stays, its install tells."""
        if not (package := self.packages.get(module)):
            return self.installs.runs_with(module)
        if package.action == "build" or not package.install:
            return package.dependencies
        if package.install.receipt:
            return self.installs.runs_with(module)
        return (*self.installs.runs_with(module), *package.dependencies)  # A module of a hierarchy has short names.

    def built_on(self, module: str) -> Sequence[str]:
        """What a package needs to run and, if the plan builds it, what its build needs."""
        package = self.packages.get(module)
        return package.needs if package and package.action == "build" else self.runs_with(module)

    def only(self, module: str) -> "Plan":
        """The plan for a Slurm job that builds only `module`, and takes the other packages as done."""
        packages = {}
        for name, package in self.packages.items():
            if name != module:
                decision = package.decision if package.action == "none" else Keep()
                packages[name] = package.replace(decision=decision, named=False, problems=())
            elif package.whole_build:
                packages[name] = package.replace(decision=package.whole_build.replace(throwaway=False))
            else:
                packages[name] = package
        return self._replace(packages=packages)
