"""What a worker does for one package: take its locks, then build, republish or test it."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from buildtool.build.assignment import Assignment
from buildtool.build.bincache import Cached, discard
from buildtool.build.events import Notice, Result, StepStarted, Waiting
from buildtool.build.namespace import mount_privately
from buildtool.build.pipeline import Built, Pipeline
from buildtool.build.receipts import keep_evidence, make_receipt, restored_receipt
from buildtool.build.worker import Send, die_with_parent, in_child
from buildtool.build.workplace import Point, build_directory, occupied, read_progress
from buildtool.errors import BuildError, SurroundingsError, UsageError
from buildtool.files import remove_tree
from buildtool.signals import uninterrupted
from buildtool.sources.fetch import Fetched
from buildtool.store.installs import Install, find_install, mark_dependency
from buildtool.store.layout import OWN
from buildtool.store.locks import Locks
from buildtool.store.manifest import not_as_installed
from buildtool.store.modulefile import ModuleFile
from buildtool.store.permissions import make_writable
from buildtool.store.receipt import Receipt, inputs_of, receipt_path
from buildtool.store.transaction import Transaction, read_journal, recover

_Fill = Callable[[Assignment, Transaction, bool], Built]
"""Puts the files into the prefix. It is told whether the stage is mounted there."""


class Job(Assignment):
    """Each way of doing it gives None after waiting for a lock: the job has lost its slot, and must queue again."""

    def test(self) -> Result | None:
        with Locks(self.layout, writing=False) as locks:
            if not self._lock(locks, exclusive=False):
                return None
            self.settings.buildpath.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.settings.buildpath, prefix="test-") as work, occupied(Path(work)):
                Pipeline(self, Path(work), ()).test()
        return "tested"

    def install(
        self, sources: Sequence[Fetched], cached: Cached | None, fetch: Callable[[], list[Fetched]]
    ) -> Result | None:
        """With a `cached` build, the sources are fetched only if that turns out to be of no use."""
        with Locks(self.layout, writing=False) as locks:
            # A shared lock will do to find it done. The other run goes on to build with it, perhaps for hours.
            if not self._take(locks, self.module, exclusive=False):
                return None
            settled = self.package.action == "build" and not self.layout.journal(self.module).exists()
            if (
                settled
                and (install := find_install(self.layout, self.module))
                and self._came_meanwhile(install, sources)
            ):
                return "present"
        with Locks(self.layout, writing=not self.package.throwaway) as locks:
            if not self._lock(locks, exclusive=True):
                return None
            recover(self.layout, self.module)
            install = find_install(self.layout, self.module)
            if self.package.action == "republish":
                if not (install and install.receipt):
                    raise SurroundingsError("it was removed while this run was under way; run the command again")
                self._module_file(install.receipt).publish()
                return "republished"
            if install and self._came_meanwhile(install, sources):
                return "present"
            if self.package.extent != "whole" and (install and install.receipt) != (
                self.package.install and self.package.install.receipt
            ):
                raise SurroundingsError("another run changed it while this one was under way; run the command again")
            if self.package.extent == "module":
                with self._workplace() as work:
                    self._adopt(work)
                return "republished"
            if not (restored := bool(cached and self._restore(cached))):
                sources = fetch() if cached else sources
                resume = self._resume_point(sources)
                with self._workplace(keep=bool(resume)) as work:
                    self._build(sources, work, resume)
            if not self.package.install:
                mark_dependency(self.layout, self.module, not self.package.named)
        return "restored" if restored else "built"

    def _came_meanwhile(self, install: Install, sources: Sequence[Fetched]) -> bool:
        """Whether another run has installed what this one would, since the plan was made."""
        receipt, planned = install.receipt, self.package.install
        if (
            self.package.reported
            or self.package.extent != "whole"
            or install.unreadable
            or (planned and planned.receipt == receipt)
        ):
            return False
        wanted = inputs_of(self.recipe), {source.filename: source.sha256 for source in sources}
        return (
            receipt is None or bool(self.key and receipt.key == self.key) or (receipt.inputs, receipt.sources) == wanted
        )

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
            if not self._take(locks, module, exclusive=exclusive and module == self.module):
                return False
        return True

    def _take(self, locks: Locks, module: str, *, exclusive: bool) -> bool:
        """False if it had to wait."""
        if locks.take(module, exclusive=exclusive):
            return True
        self.channels.send(Waiting(f"{module} {self._holder(module)}"))
        locks.wait_for(module, exclusive=exclusive)
        return False

    def _holder(self, module: str) -> str:
        if (lock := self.layout.easybuild_lock(module)).exists():
            return f"is locked by EasyBuild; if no eb is running, remove {lock}"
        journal = read_journal(self.layout, module)
        return (
            f"is being {'removed' if journal.removes else 'installed'} by {journal.owner}"
            if journal
            else "is in use by another bt"
        )

    @contextlib.contextmanager
    def _workplace(self, *, keep: bool = False) -> Iterator[Path]:
        """It stays after a failure."""
        work = build_directory(self.settings, self.layout, self.module)
        if work.is_dir():
            with occupied(work) as idle:
                if not idle:
                    raise SurroundingsError(f"a 'bt shell' is open in {work}; leave it first")
        if not keep:
            remove_tree(work)
            work.mkdir(mode=0o700, parents=True)
        with occupied(work):
            yield work
        remove_tree(work)

    def _resume_point(self, sources: Sequence[Fetched]) -> Point | None:
        work = build_directory(self.settings, self.layout, self.module)
        if not (self.package.resume and (progress := read_progress(work))):
            return None
        point = progress.resume
        if point and point.inputs == Pipeline(self, work, sources).trail.inputs_before(point.step):
            self.channels.send(Notice(f"going on from the {point.step} step", warning=False))
            return point
        why = f"what comes before its {point.step} step has changed" if point else "it left nothing to go on from"
        self.channels.send(Notice(f"starting again, since {why}", warning=False))
        return None

    def _build(self, sources: Sequence[Fetched], work: Path, resume: Point | None) -> None:
        started = time.monotonic()
        self._transact(
            lambda job, transaction, mounted: Pipeline(job, work, sources).build(transaction, resume, mounted=mounted),
            lambda id, built: make_receipt(self, id, built, sources, time.monotonic() - started),
            sources,
        )

    def _restore(self, cached: Cached) -> bool:
        try:
            with self._workplace() as work:
                self._transact(
                    lambda job, transaction, mounted: Pipeline(job, work, ()).restore(
                        transaction, cached, mounted=mounted
                    ),
                    lambda id, built: restored_receipt(cached.receipt, id),
                    (),
                )
        except (BuildError, UsageError) as error:
            cause = self.channels.log.secrets.mask(str(error).partition("\n")[0])
            self.channels.send(
                Notice(f"the entry {self.module}/{self.key}.json of the binary cache is not used: {cause}")
            )
            return False
        finally:
            discard(cached)
        return True

    def _transact(self, fill: _Fill, describe: Callable[[str, Built], Receipt], sources: Sequence[Fetched]) -> None:
        transaction = Transaction.describe(self.layout, self.module, self.recipe["moduleclass"])
        others = not_as_installed(self.prefix) if self.package.extent == "extensions" else {}
        try:
            transaction.begin()
            if self.package.extent == "extensions":
                shutil.copytree(transaction.prefix, transaction.stage, symlinks=True, dirs_exist_ok=True)
                make_writable(transaction.stage)
            built = self._fill_privately(transaction, fill) or fill(self, transaction, False)
            self.channels.send(StepStarted("module", self.channels.log.offset))
            receipt = describe(transaction.journal.id, built)
            keep_evidence(self, transaction.tree, sources, others)
            transaction.commit(receipt, self._module_file(receipt).render())
        finally:
            with uninterrupted():
                transaction.settle()
        if self.recipe.is_alias:  # Its file is shared with other packages, so it is not part of the transaction.
            self._module_file(receipt).publish()

    def _fill_privately(self, transaction: Transaction, fill: _Fill) -> Built | None:
        """Replace an install unseen, where that can be done."""

        def inside(send: Send) -> Built | None:
            if not mount_privately(transaction.stage, transaction.prefix):
                return None
            die_with_parent()  # A change of credentials clears it.
            return fill(self.replace(channels=self.channels._replace(send=send)), transaction, True)

        possible = transaction.journal.replaces and self.settings.mount_namespace
        # A mount point can be neither a link nor removed.
        possible = possible and not transaction.prefix.is_symlink() and not self.recipe["dontcreateinstalldir"]
        built: Built | None = in_child(inside, self.channels.send) if possible else None
        return built

    def _adopt(self, work: Path) -> None:
        """Check what is in the prefix, and describe it anew. Until the module file follows, a plan sees it as stale."""
        receipt = make_receipt(self, os.urandom(16).hex(), Pipeline(self, work, ()).build(None, None), (), 0)
        if not (self.prefix / OWN).exists():
            keep_evidence(self, self.prefix, (), not_as_installed(self.prefix))
        receipt.write(receipt_path(self.prefix))
        self._module_file(receipt).publish()

    def _module_file(self, receipt: Receipt) -> ModuleFile:
        return ModuleFile(self.layout, self.recipe, receipt, self.settings.module_syntax, self.package.placement)
