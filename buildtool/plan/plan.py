"""A plan: every package that a request needs, its state, and all that stands in the way."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import Install

State = Literal["missing", "installed", "outdated", "host"]
Action = Literal["none", "build", "republish"]


class Problem(NamedTuple):
    kind: str
    message: str


@dataclass(frozen=True, eq=False)
class Package:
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

    @property
    def needs(self) -> tuple[str, ...]:
        return self.dependencies + self.builddependencies


class Plan(NamedTuple):
    packages: dict[str, Package]
    """By module, dependencies first."""

    @property
    def problems(self) -> list[Problem]:
        return [problem for package in self.packages.values() for problem in package.problems]
