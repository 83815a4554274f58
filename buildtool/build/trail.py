"""How far a build has come: where it failed, for `bt shell`, and where `--resume` may go on."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from buildtool.build.assignment import Assignment
from buildtool.build.environment import Surroundings
from buildtool.build.running import RunningBuild
from buildtool.build.workplace import RESUMABLE, Point, Progress, inputs_before, write_progress
from buildtool.recipes.parts import parts_of
from buildtool.sources.fetch import Fetched
from buildtool.store.fingerprint import Fingerprint, digest
from buildtool.store.transaction import Transaction


class Trail:
    def __init__(
        self, assignment: Assignment, surroundings: Surroundings, work: Path, sources: Sequence[Fetched]
    ) -> None:
        self._assignment, self._surroundings, self._work, self._sources = assignment, surroundings, work, sources
        self._progress = Progress(assignment.module)
        self.transaction: Transaction | None = None
        """Set while the steps are ones to go on from. They are that only until its tree is written to."""

    def inputs_before(self, step: str) -> str:
        """A digest of the part of the fingerprint that the steps before this one were made from."""
        return digest([inputs_before(step, self._fingerprint.parameters), self._inputs_of_every_step])

    def begin(self, step: str, build: RunningBuild) -> None:
        if step in RESUMABLE and self.transaction and not self._prefix_is_used():
            self._remember(resume=self._point(step, build).replace(inputs=self.inputs_before(step)))

    def fail(self, step: str, build: RunningBuild) -> None:
        if not self._progress.failed:  # The innermost step is the one to look into.
            self._remember(failed=self._point(step, build))

    def end(self, step: str) -> None:
        if step in RESUMABLE[:-1] and self._progress.resume and self._prefix_is_used():
            self._remember(resume=None)  # A later failure will take away what it wrote there.

    @property
    def _fingerprint(self) -> Fingerprint:
        assert self._assignment.fingerprint
        return self._assignment.fingerprint

    @cached_property
    def _inputs_of_every_step(self) -> str:
        own = {file.filename for file in parts_of(self._assignment.recipe)[0].files}
        sources = {source.filename: source.sha256 for source in self._sources if source.filename in own}
        shared = self._fingerprint.replace(parameters={}, sources=sources)
        env = self._surroundings.without_kept(self._surroundings.for_building())
        return digest([shared.key, self._surroundings.stood_on, env])

    def _prefix_is_used(self) -> bool:
        return bool(self.transaction and self.transaction.tree.exists() and os.listdir(self.transaction.tree))

    def _point(self, step: str, build: RunningBuild) -> Point:
        return Point(step, str(build.cwd), str(build.source_dir), self._surroundings.without_kept(build.env))

    def _remember(self, **points: Point | None) -> None:
        self._progress = self._progress.replace(**points)
        with contextlib.suppress(OSError):
            write_progress(self._work, self._progress)
