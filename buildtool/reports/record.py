"""The record of one run. The terminal's summary, the reports and the comment on a pull request are views of it."""

from pathlib import Path
from typing import Literal

from buildtool.base.errors import ExternalError
from buildtool.base.frozen import Frozen
from buildtool.base.json_record import Stored
from buildtool.node.description import Node
from buildtool.process.events import Outcome
from buildtool.reports.diagnosis import Diagnosis, diagnose
from buildtool.reports.logscan import Line
from buildtool.reports.testcounts import Counts, count_tests

_MOST_FURTHER_FAILURES = 30
"""Each diagnosis reads the log up to its place. The failure's message names the extensions past these too."""


class StandIn(Frozen):
    """A dependency that was not the module which a recipe asks for."""

    module: str
    """The package that needs it."""
    name: str
    asked: str
    """The version in that package's recipe; empty if it names none, or if the recipe is not at hand."""
    how: Literal["host", "left out"]
    used: str = ""
    """The version on the host."""


class FurtherFailure(Frozen):
    """An extension that failed after the one which the package's diagnosis is about."""

    name: str
    message: str
    first_error: Line | None = None


class Entry(Frozen):
    """One package's part in a run."""

    file: str
    named: bool
    outcome: Outcome
    diagnosis: Diagnosis | None = None
    tests: Counts | None = None
    path: str = ""
    hostname: str = ""
    """The node that built the package, in a run that had several nodes."""
    stand_ins: tuple[StandIn, ...] = ()
    """The package's own stand-ins, and those of the modules that it was built or tested with."""
    further_failures: tuple[FurtherFailure, ...] = ()

    @property
    def status(self) -> int:
        if self.diagnosis and self.diagnosis.blame == "surroundings":
            return ExternalError.status
        return self.outcome.failure.status if self.outcome.failure else 0


class Tested(Frozen):
    """The pull request that a run took its recipes from."""

    api_url: str
    repository: str
    number: int
    commit: str
    author: str
    easyconfigs: int


class Record(Stored):
    FORMAT = 1

    id: str
    goal: str
    started_at: str
    seconds: float
    bt_version: str
    python: str
    compiler: str
    node: Node
    settings: dict[str, str]
    entries: tuple[Entry, ...]
    private: dict[str, str]
    """The site's paths and addresses, each with what stands for it in a report."""
    pull_request: Tested | None = None

    @property
    def status(self) -> int:
        """The run's exit status. A failed build goes before a bad recipe, and that before an external failure."""
        return min((entry.status for entry in self.entries if entry.status), default=0)


def make_entry(path: Path | None, named: bool, outcome: Outcome) -> Entry:
    log, ends = Path(outcome.log), [*(step.log_offset for step in outcome.steps[1:]), None]
    spans = [(step.log_offset, end) for step, end in zip(outcome.steps, ends, strict=False) if step.name == "test"]
    tests = count_tests(log, spans) if log.is_file() else None
    failed = [(each, each.failure) for each in outcome.extensions if each.failure]
    diagnosis = None
    if outcome.failure:
        is_of_extension = bool(failed) and failed[0][1].log_offset == outcome.failure.log_offset
        diagnosis = diagnose(outcome.failure, log, failed[0][0].log_end if is_of_extension else None)
        if diagnosis.kind == "network" and outcome.sandbox == "isolated":  # It was meant to have none.
            diagnosis = diagnosis.replace(blame="recipe")
    further = tuple(
        FurtherFailure(each.name, failure.message, diagnose(failure, log, each.log_end).first_error)
        for each, failure in failed[1 : 1 + _MOST_FURTHER_FAILURES]
    )
    return Entry(path.name if path else "", named, outcome, diagnosis, tests, str(path or ""), further_failures=further)
