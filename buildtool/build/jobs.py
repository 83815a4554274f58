"""What a worker does for one package: take its locks, then build, republish or test it."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from buildtool import __version__
from buildtool.build.events import Result, StepStarted, Waiting
from buildtool.build.namespace import mount_privately
from buildtool.build.pipeline import Pipeline
from buildtool.build.registry import Registry
from buildtool.build.running import Channels
from buildtool.build.worker import Send, die_with_parent, in_child
from buildtool.errors import SurroundingsError
from buildtool.files import remove_tree
from buildtool.node.system import os_name
from buildtool.plan.plan import Package
from buildtool.recipes.parts import patches_of
from buildtool.settings import Settings
from buildtool.signals import uninterrupted
from buildtool.sources.fetch import Fetched
from buildtool.store.environment import Environment
from buildtool.store.installs import Install, find_install
from buildtool.store.layout import OWN, Layout
from buildtool.store.locks import Locks
from buildtool.store.manifest import write_manifest
from buildtool.store.modulefile import render_module_files, republish
from buildtool.store.receipt import Receipt, inputs_of
from buildtool.store.transaction import Transaction, read_journal, recover

_POLL_SECONDS = 0.2


def build_directory(settings: Settings, layout: Layout, module: str) -> Path:
    """The same in every run, and another for each user and prefix, so that the package's lock covers it."""
    key = hashlib.sha256(f"{os.getuid()} {layout.prefix(module)}".encode()).hexdigest()[:8]
    return settings.buildpath / f"{module.replace('/', '-')}-{key}"


@dataclass(frozen=True)
class Job:
    """Each way of doing it gives None after waiting for a lock: the job has lost its slot, and must queue again."""

    module: str
    packages: Mapping[str, Package]
    settings: Settings
    layout: Layout
    registry: Registry
    channels: Channels

    @property
    def _package(self) -> Package:
        return self.packages[self.module]

    def test(self) -> Result | None:
        with Locks(self.layout, writing=False) as locks:
            if not self._lock(locks, exclusive=False):
                return None
            self.settings.buildpath.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.settings.buildpath, prefix="test-") as work:
                self._pipeline(Path(work), self.channels).test()
        return "tested"

    def install(self, sources: Sequence[Fetched]) -> Result | None:
        recipe = self._package.recipe
        assert recipe
        with Locks(self.layout, writing=not self._package.throwaway) as locks:
            if not self._lock(locks, exclusive=True):
                return None
            recover(self.layout, self.module)
            install = find_install(self.layout, self.module)
            if self._package.action == "republish":
                if not (install and install.receipt):
                    raise SurroundingsError("it was removed while this run was under way; run the command again")
                republish(self.layout, recipe, install.receipt, self.settings.module_syntax)
                return "republished"
            if install and self._came_meanwhile(install, sources):
                return "present"
            self._build(sources)
        return "built"

    def _came_meanwhile(self, install: Install, sources: Sequence[Fetched]) -> bool:
        """Whether another run has installed what this one would, since the plan was made."""
        assert self._package.recipe
        receipt, planned = install.receipt, self._package.install
        if self._package.reported or install.unreadable or (planned and planned.receipt == receipt):
            return False
        wanted = inputs_of(self._package.recipe), {source.filename: source.sha256 for source in sources}
        return receipt is None or (receipt.inputs, receipt.sources) == wanted

    def _lock(self, locks: Locks, *, exclusive: bool) -> bool:
        """The package first and then what it needs, always in that order, so that no two runs wait for each other."""
        wanted = [self.module]
        seen = {self.module}
        for module in wanted:
            package = self.packages[module]
            fresh = [
                each for each in (package.needs if module == self.module else package.dependencies) if each not in seen
            ]
            seen.update(fresh)
            wanted += fresh
            if not locks.take(module, exclusive=exclusive and module == self.module):
                self.channels.send(Waiting(f"{module} {self._holder(module)}"))
                while not locks.take(module, exclusive=exclusive and module == self.module):
                    time.sleep(_POLL_SECONDS)
                return False
        return True

    def _holder(self, module: str) -> str:
        if (lock := self.layout.easybuild_lock(module)).exists():
            return f"is locked by EasyBuild; if no eb is running, remove {lock}"
        journal = read_journal(self.layout, module)
        return f"is being installed by {journal.owner}" if journal else "is in use by another bt"

    def _build(self, sources: Sequence[Fetched]) -> None:
        assert self._package.recipe
        started = time.monotonic()
        work = build_directory(self.settings, self.layout, self.module)
        remove_tree(work)
        work.mkdir(mode=0o700, parents=True)
        transaction = Transaction.describe(self.layout, self.module, self._package.recipe["moduleclass"])
        try:
            transaction.begin()
            files = {source.filename: source.path for source in sources}
            environment = self._build_privately(transaction, work, files) or self._pipeline(work, self.channels).build(
                files, transaction.move_aside
            )
            self.channels.send(StepStarted("module", self.channels.log.offset))
            self._commit(transaction, environment, sources, time.monotonic() - started)
        finally:
            with uninterrupted():
                transaction.settle()
        remove_tree(work)

    def _build_privately(self, transaction: Transaction, work: Path, files: Mapping[str, Path]) -> Environment | None:
        """Replace an install unseen, where that can be done."""

        def build(send: Send) -> Environment | None:
            if not mount_privately(transaction.stage, transaction.prefix):
                return None
            die_with_parent()  # A change of credentials clears it.
            return self._pipeline(work, self.channels._replace(send=send)).build(files, lambda: None)

        possible = (
            transaction.journal.replaces and self.settings.mount_namespace and not transaction.prefix.is_symlink()
        )
        environment: Environment | None = in_child(build, self.channels.send) if possible else None
        return environment

    def _pipeline(self, work: Path, channels: Channels) -> Pipeline:
        assert self._package.recipe
        return Pipeline(
            self.module,
            self.packages,
            self.registry.create(self._package.recipe),
            self.settings,
            self.layout,
            work,
            channels,
        )

    def _commit(
        self, transaction: Transaction, environment: Environment, sources: Sequence[Fetched], seconds: float
    ) -> None:
        package, recipe = self._package, self._package.recipe
        assert recipe
        receipt = Receipt(
            id=transaction.journal.id,
            module=self.module,
            version=recipe.version,
            versionsuffix=recipe.versionsuffix,
            inputs=inputs_of(recipe),
            sources={source.filename: source.sha256 for source in sources},
            dependencies=package.dependencies,
            builddependencies=package.builddependencies,
            environment=environment,
            hostname=os.uname().nodename,
            os=os_name(),
            cpu_target=os.uname().machine,
            installed_at=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=round(seconds, 1),
            bt_version=__version__,
        )
        own = transaction.tree / OWN
        own.mkdir(exist_ok=True)
        (own / recipe.path.name).write_text(self.channels.log.secrets.mask(recipe.file.text), encoding="utf-8")
        patches = {patch.filename for patch in patches_of(recipe)}
        for source in (each for each in sources if each.filename in patches):
            shutil.copyfile(source.path, own / Path(source.filename).name)
        shutil.copyfile(self.channels.log.path, own / "build.log")
        write_manifest(transaction.tree)
        transaction.commit(receipt, render_module_files(self.layout, recipe, receipt, self.settings.module_syntax))
