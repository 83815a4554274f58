"""How far a build has come: where it failed, for `bt shell`, and where `--resume` may go on."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from buildtool.base.digest import digest
from buildtool.pipeline.build_directory import RESUMABLE, Point, Progress, inputs_before, write_progress
from buildtool.pipeline.build_environment import BuildEnvironment
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.recipes.extensions import parts_of
from buildtool.sources.fetch import Fetched
from buildtool.store.fingerprint import Fingerprint
from buildtool.store.transaction import Transaction


class Checkpoints:
    def __init__(self, spec: BuildSpec, environment: BuildEnvironment, work: Path, sources: Sequence[Fetched]) -> None:
        self._spec, self._environment, self._work, self._sources = spec, environment, work, sources
        self._progress = Progress(spec.module)
        self.transaction: Transaction | None = None
        """Set while the steps are ones to go on from. They are that only until its tree is written to."""

    def inputs_before(self, step: str) -> str:
        """A digest of the part of the fingerprint that the steps before this one were made from."""
        return digest([inputs_before(step, self._fingerprint.parameters), self._inputs_of_every_step])

    def begin(self, step: str, build: CurrentBuild) -> None:
        if step in RESUMABLE and self.transaction and not self._prefix_is_used():
            self._remember(resume=self._point(step, build).replace(inputs=self.inputs_before(step)))

    def fail(self, step: str, build: CurrentBuild) -> None:
        if not self._progress.failed:  # The innermost step is the one to look into.
            self._remember(failed=self._point(step, build))

    def end(self, step: str) -> None:
        if step in RESUMABLE[:-1] and self._progress.resume and self._prefix_is_used():
            self._remember(resume=None)  # A later failure will take away what it wrote there.

    @property
    def _fingerprint(self) -> Fingerprint:
        assert self._spec.fingerprint
        return self._spec.fingerprint

    @cached_property
    def _inputs_of_every_step(self) -> str:
        own = {file.filename for file in parts_of(self._spec.recipe)[0].files}
        sources = {source.filename: source.sha256 for source in self._sources if source.filename in own}
        shared = self._fingerprint.replace(parameters={}, sources=sources)
        env = self._environment.without_kept(self._environment.for_building())
        return digest([shared.key, self._environment.stood_on, env])

    def _prefix_is_used(self) -> bool:
        return bool(self.transaction and self.transaction.tree.exists() and os.listdir(self.transaction.tree))

    def _point(self, step: str, build: CurrentBuild) -> Point:
        return Point(step, str(build.cwd), str(build.source_dir), self._environment.without_kept(build.env))

    def _remember(self, **points: Point | None) -> None:
        self._progress = self._progress.replace(**points)
        with contextlib.suppress(OSError):
            write_progress(self._work, self._progress)
