"""Progress as plain lines, for a pipe or a file."""

from buildtool.base.wording import duration
from buildtool.cli.output import say
from buildtool.process.events import Event, Notice, Outcome, StepStarted, Waiting
from buildtool.reports.logscan import printable


class PlainProgress:
    def __init__(self, total: int) -> None:
        self.total = total
        self.finished = 0

    def notify(self, module: str, event: Event) -> None:
        match event:
            case StepStarted(step):
                self.step(module, step)
            case Waiting(reason):
                self.line(f"{module}: waiting: {reason}", "yellow")
            case Notice(text, warning):
                self.line(f"{module}: {'warning: ' if warning else ''}{printable(text)}", "yellow" if warning else "")
            case Outcome():
                self.finished += 1
                ending = event.note if event.result in ("skipped", "present") else duration(event.seconds)
                colour = {"failed": "red", "skipped": "yellow"}.get(event.result, "green")
                self.line(f"[{self.finished}/{self.total}] {module} {event.result} ({ending})", colour)

    def step(self, module: str, step: str) -> None:
        say(f"{module}: {step}")

    def line(self, text: str, colour: str) -> None:
        say(text)

    def tick(self) -> None:
        pass
