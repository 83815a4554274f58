"""What a worker is given: one package of a plan, and all that surrounds it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from buildtool.base.frozen import Frozen
from buildtool.build.registry import Registry
from buildtool.pipeline.current_build import Channels
from buildtool.plan.plan import Package, Plan
from buildtool.process.events import Notice
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.store.fingerprint import Fingerprint
from buildtool.store.layout import Layout
from buildtool.store.modules.module_file import ModuleFile
from buildtool.store.receipt import Receipt


class BuildSpec(Frozen):
    module: str
    plan: Plan
    settings: Settings
    layout: Layout
    registry: Registry
    channels: Channels
    fingerprint: Fingerprint | None
    """That of its build, but for the builds that it will stand on. None if it is not built."""
    group: str
    """The id of the transaction that it shares with other packages; empty if it has its own."""
    moves_aside_at_once: bool = False
    """Without a private mount, the old install leaves its prefix at the start, not just before the install step."""

    @property
    def packages(self) -> Mapping[str, Package]:
        return self.plan.packages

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

    def module_file(self, receipt: Receipt) -> ModuleFile:
        return ModuleFile(self.layout, self.recipe, receipt, self.settings.module_syntax, self.package.placement)

    def warn(self, notes: Sequence[str]) -> None:
        for note in notes:
            self.channels.send(Notice(note))
