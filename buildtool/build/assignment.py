"""What a worker is given: one package of a plan, and all that surrounds it."""

from collections.abc import Mapping
from pathlib import Path

from buildtool.build.registry import Registry
from buildtool.build.running import Channels
from buildtool.frozen import Frozen
from buildtool.plan.plan import Package
from buildtool.recipes.recipe import Recipe
from buildtool.settings import Settings
from buildtool.store.layout import Layout


class Assignment(Frozen):
    module: str
    packages: Mapping[str, Package]
    settings: Settings
    layout: Layout
    registry: Registry
    channels: Channels
    key: str = ""
    """What it will have in a binary cache."""

    @property
    def package(self) -> Package:
        return self.packages[self.module]

    @property
    def recipe(self) -> Recipe:
        assert self.package.recipe
        return self.package.recipe

    @property
    def prefix(self) -> Path:
        return self.layout.prefix(self.module)

    def modules(self, needs: tuple[str, ...]) -> tuple[str, ...]:
        """Without those that the host stands in for."""
        return tuple(module for module in needs if self.packages[module].state != "host")
