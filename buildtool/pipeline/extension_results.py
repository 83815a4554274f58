"""Tell how each extension has ended: in its stretch of the log, in an event, and in the step's error."""

from collections.abc import Sequence
from pathlib import Path

from buildtool.base.errors import Error
from buildtool.base.wording import counted
from buildtool.pipeline.pipeline import Pipeline
from buildtool.pipeline.side_by_side import Done
from buildtool.process.command import LoggedError
from buildtool.process.events import ExtensionOutcome, ExtensionResult, ExtensionsProgress, Failure
from buildtool.recipes.recipe import Recipe


class ExtensionResults:
    """The results of one step, which are given in the listed order."""

    def __init__(self, pipeline: Pipeline, step: str, total: int) -> None:
        self._pipeline, self._step, self._total = pipeline, step, total
        self._channels = pipeline.channels
        self._stretch_begins = 0
        self._errors: list[tuple[str, Error]] = []
        self._skipped: list[str] = []
        self._shown: ExtensionsProgress | None = None

    def show(self, done: int, running: Sequence[str]) -> None:
        if (progress := ExtensionsProgress(done, self._total, tuple(running))) != self._shown:
            self._channels.send(progress)
            self._shown = progress

    def begin(self, recipe: Recipe) -> None:
        """Begin an extension's stretch of the log."""
        self._stretch_begins = self._channels.log.offset
        self._channels.log.say(f"extension: {recipe.name} {recipe.version}")

    def take_over(self, done: Done, log: Path) -> Done:
        """Make the log and the events of another process those of this one."""
        offset = self._channels.log.append(log)
        for event in dict.fromkeys(done.events):
            self._channels.send(event)
        if done.error and done.failed_at:
            self._pipeline.checkpoints.fail_at(done.failed_at)
        if isinstance(done.error, LoggedError):
            return done._replace(error=LoggedError(str(done.error), offset + done.error.offset, done.error.exit_code))
        return done

    def end(self, recipe: Recipe, result: ExtensionResult, seconds: float = 0, failure: Failure | None = None) -> None:
        stretch = self._stretch_begins, self._channels.log.offset
        self._channels.send(ExtensionOutcome(recipe.name, recipe.version, result, round(seconds, 2), *stretch, failure))
        if result == "skipped":
            self._skipped.append(recipe.name)

    def fail(self, recipe: Recipe, error: Error, seconds: float) -> None:
        """Note a failure, and raise it unless the run keeps going."""
        error.args = (f"in the extension {recipe.name}, {error}", *error.args[1:])
        where = (error.offset, error.exit_code) if isinstance(error, LoggedError) else (-1, 0)
        message = self._channels.log.secrets.mask(str(error))
        self.end(recipe, "failed", seconds, Failure(self._step, message, error.status, *where))
        if not self._pipeline.spec.keep_going:
            raise error
        self._channels.log.say(f"failed: {error}")
        self._errors.append((recipe.name, error))

    def raise_failures(self) -> None:
        """Raise the first failure, with the names of all the others."""
        if not self._errors:
            return
        first, lines = self._errors[0][1], []
        if len(self._errors) > 1:
            names = [name for name, _ in self._errors]
            lines.append(f"{counted(len(names), 'extension')} failed: {', '.join(names)}")
        if self._skipped:
            lines.append(f"Not built, for needing one that failed: {', '.join(self._skipped)}")
        first.args = ("\n".join([str(first), *lines]), *first.args[1:])
        raise first
