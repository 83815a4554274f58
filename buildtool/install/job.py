"""What a worker does for one package: take its locks, then build, republish or test it."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from buildtool.base.errors import BuildError, ExternalError, UsageError, describe_os_error
from buildtool.base.files import remove_tree
from buildtool.base.traversal import closure
from buildtool.binary_cache.entries import Cached, discard
from buildtool.install.dependents import BreaksDependents
from buildtool.install.filling import WroteIntoOldInstall, staged_below, transact
from buildtool.install.receipts import keep_evidence, make_receipt, restored_receipt
from buildtool.pipeline.build_directory import Point, build_directory, occupied, read_progress
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.pipeline.pipeline import Pipeline
from buildtool.plan.decision import Adopt
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import changes_below, changes_of_its_own, stood_on_this_build
from buildtool.process.events import Notice, Result, Waiting
from buildtool.sources.fetch import Fetched
from buildtool.store.installs import Install, find_install, mark_dependency
from buildtool.store.layout import OWN
from buildtool.store.locks import Locks
from buildtool.store.manifest import not_as_installed
from buildtool.store.receipt import read_receipt, receipt_path
from buildtool.store.recovery import holder_of, recover


class Job(BuildSpec):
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
        if self.plan.together:  # The run holds every lock, from its start to its end.
            return self._install(sources, cached, fetch)
        with Locks(self.layout, writing=False) as locks:
            # A shared lock will do to find it done. The other run goes on to build with it, perhaps for hours.
            if not self._take(locks, self.module, exclusive=False):
                return None
            settled = self.package.action == "build" and not self.layout.journal(self.module).exists()
            if settled and self._came_meanwhile(find_install(self.layout, self.module)):
                return "present"
        with Locks(self.layout, writing=not self.package.throwaway) as locks:
            if not self._lock(locks, exclusive=True):
                return None
            self.warn(recover(self.layout, self.module))
            return self._install(sources, cached, fetch)

    def _install(self, sources: Sequence[Fetched], cached: Cached | None, fetch: Callable[[], list[Fetched]]) -> Result:
        install, planned = find_install(self.layout, self.module), self.package.install
        if self.package.action == "republish":
            if not (install and install.receipt):
                raise ExternalError("it was removed while this run was under way; run the command again")
            self.warn(self.module_file(install.receipt).publish())
            return "republished"
        if self._came_meanwhile(install):
            return "present"
        if not self.package.whole_build and (install and install.receipt) != (planned and planned.receipt):
            raise ExternalError("another run changed it while this one was under way; run the command again")
        if isinstance(self.package.decision, Adopt):
            with self._build_directory() as work:
                self._adopt(work)
            return "republished"
        if not (restored := bool(cached and self._restore(cached))):
            self._build(fetch() if cached else sources)
        if not planned:
            mark_dependency(self.layout, self.module, not self.package.named)
        return "restored" if restored else "built"

    def _came_meanwhile(self, install: Install | None) -> bool:
        """Whether another run has installed what this one would, since the plan was made."""
        planned = self.package.install
        if not install or install.unreadable or self.package.reported or not self.package.whole_build:
            return False
        if planned and planned.receipt == install.receipt:
            return False
        assert self.fingerprint
        own = changes_of_its_own(install.receipt, self.recipe, self.fingerprint) if install.receipt else ()
        return not (any(own) or any(changes_below(install, InstallGraph(self.layout))))

    def _lock(self, locks: Locks, *, exclusive: bool) -> bool:
        """The package first and then what it needs, always in that order, so that no two runs wait for each other."""
        below = closure(self.package.needs if exclusive else self.plan.runs_with(self.module), self.plan.runs_with)
        return self._take(locks, self.module, exclusive=exclusive) and all(
            self._take(locks, module, exclusive=False) for module in reversed(below) if module != self.module
        )

    def _take(self, locks: Locks, module: str, *, exclusive: bool) -> bool:
        """False if it had to wait."""
        if locks.take(module, exclusive=exclusive):
            return True
        self.channels.send(Waiting(f"{module} {holder_of(self.layout, module)}"))
        locks.wait_for(module, exclusive=exclusive)
        return False

    @contextlib.contextmanager
    def _build_directory(self, *, keep: bool = False) -> Iterator[Path]:
        """It stays after a failure."""
        work = build_directory(self.settings, self.layout, self.module)
        if work.is_dir():
            with occupied(work) as idle:
                if not idle:
                    raise ExternalError(f"a 'bt shell' is open in {work}; leave it first")
        if not keep:
            remove_tree(work)
            work.mkdir(mode=0o700, parents=True)
        with occupied(work):
            yield work
        try:
            remove_tree(work)
        except OSError as error:
            self.warn([f"its build directory stays, for 'bt clean': {describe_os_error(error)}"])

    def _resume_point(self, sources: Sequence[Fetched]) -> Point | None:
        work = build_directory(self.settings, self.layout, self.module)
        if not (self.package.resumes and (progress := read_progress(work))):
            return None
        point = progress.resume
        if point and point.inputs == Pipeline(self, work, sources).checkpoints.inputs_before(point.step):
            self.channels.send(Notice(f"going on from the {point.step} step", warning=False))
            return point
        why = f"what comes before its {point.step} step has changed" if point else "it left nothing to go on from"
        self.channels.send(Notice(f"starting again, since {why}", warning=False))
        return None

    def _build(self, sources: Sequence[Fetched]) -> None:
        started, resume = time.monotonic(), self._resume_point(sources)
        try:
            with self._build_directory(keep=bool(resume)) as work:
                transact(
                    self,
                    lambda job, transaction, mounted: Pipeline(job, work, sources).build(
                        transaction, resume, mounted=mounted
                    ),
                    lambda transaction, built: make_receipt(
                        self, transaction.journal.id, built, transaction.tree, sources, time.monotonic() - started
                    ),
                    sources,
                )
        except WroteIntoOldInstall:
            self.warn(["its prefix was written to before the install step; building again with the old install away"])
            (build_directory(self.settings, self.layout, self.module) / "progress.json").unlink(missing_ok=True)
            self.replace(moves_aside_at_once=True)._build(sources)

    def _restore(self, cached: Cached) -> bool:
        try:
            self._check_builds(cached)
            with self._build_directory() as work:
                transact(
                    self.replace(moves_aside_at_once=True),
                    lambda job, transaction, mounted: Pipeline(job, work, ()).restore(
                        transaction, cached.archive, cached.receipt, mounted=mounted
                    ),
                    lambda transaction, built: restored_receipt(self, cached.receipt, transaction.journal.id),
                    (),
                )
        except BreaksDependents:
            raise
        except (BuildError, UsageError) as error:
            cause = self.channels.log.secrets.mask(str(error).partition("\n")[0])
            self.warn([f"the entry {self.module}/{cached.receipt.key}.json of the binary cache is not used: {cause}"])
            return False
        finally:
            discard(cached)
        return True

    def _check_builds(self, cached: Cached) -> None:
        """A dependency with the same key may have been built again to repair it, and its code be in the entry."""
        staged = {each.journal.module: read_receipt(each.stage) for each in staged_below(self)}
        installs, fingerprint = InstallGraph(self.layout), cached.receipt.fingerprint
        for module in closure(self.modules(self.package.needs), installs.runs_with):
            if not (install := installs.find(module)):
                continue
            install = install._replace(receipt=staged.get(module) or install.receipt)
            if fingerprint:
                is_the_same = stood_on_this_build(cached.receipt, install)
            else:  # An entry of format 1 can only have stood on builds of that format.
                is_the_same = not (install.receipt and install.receipt.fingerprint)
            if not is_the_same:
                raise BuildError(f"it was built on another build of {module}")

    def _adopt(self, work: Path) -> None:
        """Check what is in the prefix, and describe it anew. Until the module file follows, a plan sees it as stale."""
        built = Pipeline(self, work, ()).build(None, None)
        receipt = make_receipt(self, os.urandom(16).hex(), built, self.prefix, (), 0)
        if not (self.prefix / OWN).exists():
            keep_evidence(self, self.prefix, (), not_as_installed(self.prefix))
        receipt.write(receipt_path(self.prefix))
        self.warn(self.module_file(receipt).publish())
