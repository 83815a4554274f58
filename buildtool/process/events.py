"""What a run tells whoever watches it, and how each package's part of it ended."""

from typing import Literal, NamedTuple

from buildtool.base.frozen import Frozen

Result = Literal["built", "restored", "tested", "fetched", "republished", "present", "failed", "skipped"]
ExtensionResult = Literal["built", "reused", "failed", "skipped"]


class StepTiming(Frozen):
    """When a step began, and how long it took."""

    name: str
    start: float
    """Seconds since the run began."""
    seconds: float
    log_offset: int = 0


class UsedSource(Frozen):
    filename: str
    sha256: str
    origin: str


class Failure(Frozen):
    step: str
    message: str
    status: int
    log_offset: int = -1
    """Where in the log the output that explains it begins; -1 if the message is the whole story."""
    exit_code: int = 0
    """The exit status of the command that failed; minus the signal if it was killed."""


class Trial(Frozen):
    """A named check."""

    name: str
    result: Literal["passed", "failed", "skipped"]
    detail: str = ""
    """What it measured, or why it was skipped."""
    seconds: float = 0
    evidence: tuple[str, ...] = ()
    """What a check that failed wrote to $EVIDENCE."""


class ExtensionOutcome(Frozen):
    """How the build of one extension ended, or that its check failed."""

    name: str
    version: str
    result: ExtensionResult
    seconds: float
    log_offset: int
    log_end: int
    """Where its stretch of the log ends."""
    failure: Failure | None = None


class Outcome(Frozen):
    module: str
    result: Result
    steps: tuple[StepTiming, ...] = ()
    sources: tuple[UsedSource, ...] = ()
    log: str = ""
    build_dir: str = ""
    failure: Failure | None = None
    note: str = ""
    """Why it was skipped, or what became of the previous install."""
    throwaway: bool = False
    trials: tuple[Trial, ...] = ()
    sandbox: str = ""
    """What confined its commands, as in a receipt."""
    extensions: tuple[ExtensionOutcome, ...] = ()

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)


class StepStarted(NamedTuple):
    step: str
    log_offset: int = 0


class Downloading(NamedTuple):
    done: int
    total: int


class ExtensionsProgress(NamedTuple):
    done: int
    total: int
    running: tuple[str, ...]


class Waiting(NamedTuple):
    reason: str


class Wanting(NamedTuple):
    """What a build can use more job slots for. Only the scheduler hears of it."""

    for_make: bool = False
    share: int = 0
    """The most jobs of a command that needs a fixed number."""


class Notice(NamedTuple):
    text: str
    warning: bool = True


class Confined(NamedTuple):
    """What confines the commands that follow. Only the scheduler hears of it."""

    sandbox: str


class Paused(NamedTuple):
    """The package's sources are there, and it waits for its dependencies or a job slot."""


Event = StepStarted | Downloading | Waiting | Notice | Paused | Trial | ExtensionsProgress | ExtensionOutcome | Outcome
OF_A_BUILD = (StepStarted, Notice, Trial, Wanting, ExtensionsProgress, ExtensionOutcome)
"""The events that a confined build may send."""
