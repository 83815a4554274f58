"""One package of a run, as the worker that has it sees it."""

from collections.abc import Sequence
from pathlib import Path

from buildtool.base.files import is_inside
from buildtool.base.frozen import Frozen
from buildtool.build.steps import Step
from buildtool.install.run import Run
from buildtool.plan.plan import Package, Plan
from buildtool.process.events import Notice, StepStarted
from buildtool.process.jobserver import Jobserver
from buildtool.process.log import Log
from buildtool.process.worker import Send
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.store.fingerprint import Fingerprint
from buildtool.store.layout import Layout
from buildtool.store.modules.module_file import ModuleFile
from buildtool.store.receipt import Receipt


class Job(Frozen):
    run: Run
    module: str
    planned_fingerprint: Fingerprint | None
    """None where nothing is built."""
    group: str
    """The id of the transaction that it shares with other packages; empty if it has its own."""
    send: Send
    log: Log
    jobserver: Jobserver

    @property
    def plan(self) -> Plan:
        return self.run.plan

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @property
    def layout(self) -> Layout:
        return self.run.layout

    @property
    def package(self) -> Package:
        return self.plan.packages[self.module]

    @property
    def recipe(self) -> Recipe:
        assert self.package.recipe
        return self.package.recipe

    @property
    def fingerprint(self) -> Fingerprint:
        """The fingerprint of the job's build, without `builds`, which is not known when planning."""
        assert self.planned_fingerprint
        return self.planned_fingerprint

    @property
    def prefix(self) -> Path:
        return self.layout.prefix(self.module)

    @property
    def pull_request(self) -> str:
        """The pull request whose commands the job may run; empty if all are the site's own."""
        install = self.package.install
        if self.settings.pull_request or not (install and install.receipt):
            return self.settings.pull_request
        runs_its_files = self.run.goal == "test" or not self.package.whole_build
        has_its_recipe = is_inside(self.recipe.path, install.prefix)
        return install.receipt.pull_request if runs_its_files or has_its_recipe else ""

    def modules(self, needs: tuple[str, ...]) -> tuple[str, ...]:
        """The needs that are installed as modules, without those that the host stands in for."""
        return tuple(module for module in needs if self.plan.packages[module].state != "host")

    def module_file(self, receipt: Receipt) -> ModuleFile:
        return ModuleFile(self.layout, self.recipe, receipt, self.settings.module_syntax, self.package.placement)

    def announce(self, step: Step) -> None:
        self.send(StepStarted(step, self.log.offset))

    def tell(self, text: str) -> None:
        self.send(Notice(text, warning=False))

    def warn(self, notes: Sequence[str]) -> None:
        for note in notes:
            self.send(Notice(note))
