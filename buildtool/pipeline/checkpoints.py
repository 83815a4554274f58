"""How far a build has come: where it failed, for `bt shell`, and where `--resume` may go on."""

import contextlib
from functools import cached_property

from buildtool.base.digest import digest
from buildtool.build.steps import Step
from buildtool.pipeline.build_directory import Point, Progress, write_progress
from buildtool.pipeline.build_environment import BuildEnvironment
from buildtool.pipeline.build_spec import BuildSpec, Inputs
from buildtool.pipeline.current_build import CurrentBuild


class Checkpoints:
    def __init__(self, spec: BuildSpec, environment: BuildEnvironment) -> None:
        self._spec, self._environment = spec, environment
        self._progress = Progress(spec.module)
        self._is_written = True

    def inputs_without(self, later: tuple[str, ...]) -> str:
        """A digest of what the build is made from, but for the parameters whose names begin with one of `later`."""
        parameters = {name: value for name, value in self._inputs.parameters.items() if not name.startswith(later)}
        return digest([parameters, self._inputs_of_every_step])

    def reach(self, step: Step, build: CurrentBuild, later: tuple[str, ...]) -> None:
        """Let `--resume` go on from this step."""
        self._remember(resume=self._point(step, build).replace(inputs=self.inputs_without(later)))

    def forget(self) -> None:
        """Leave `--resume` nothing to go on from."""
        if self._progress.resume:
            self._remember(resume=None)

    def fail(self, step: Step, build: CurrentBuild) -> None:
        self.fail_at(self._point(step, build))

    def fail_at(self, point: Point) -> None:
        if not self._progress.failed:  # The innermost step is the one to look into.
            self._remember(failed=point)

    @property
    def failed_at(self) -> Point | None:
        return self._progress.failed

    def keep_in_memory(self) -> None:
        """Write nothing from now on. This is for a forked process, whose parent decides whether its failure counts."""
        self._is_written = False

    @property
    def _inputs(self) -> Inputs:
        assert self._spec.inputs
        return self._spec.inputs

    @cached_property
    def _inputs_of_every_step(self) -> str:
        env = self._environment.without_kept(self._environment.for_building())
        return digest([self._inputs.of_every_step, self._inputs.builds, env])

    def _point(self, step: Step, build: CurrentBuild) -> Point:
        return Point(step.value, str(build.cwd), str(build.source_dir), self._environment.without_kept(build.env))

    def _remember(self, **points: Point | None) -> None:
        self._progress = self._progress.replace(**points)
        if self._is_written:
            with contextlib.suppress(OSError):
                write_progress(self._spec.work, self._progress)
