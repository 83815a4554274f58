"""The views of a record that leave the machine: Markdown, JSON, JUnit XML, and the comment on a pull request."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2

from buildtool.base.frozen import Frozen
from buildtool.base.redaction import Secrets
from buildtool.base.wording import counted, duration, size
from buildtool.node.description import Cpu, Node
from buildtool.node.gpus import Gpu
from buildtool.process.events import ExtensionOutcome, Failure, Outcome, StepTiming, Trial, UsedSource
from buildtool.reports import markdown
from buildtool.reports.diagnosis import Diagnosis
from buildtool.reports.logscan import Line, printable
from buildtool.reports.record import Entry, FurtherFailure, Record, StandIn, Tested
from buildtool.reports.testcounts import Case, Counts

FORMATS = (".md", ".json", ".xml")
_MOST_REPORT_BYTES = 950_000
"""The size limit of a report, since a gist shows only 1 MB of a file."""
_MOST_COMMENTED_FAILURES = 10
"""The most failures in a comment.

With each text cut to _LONGEST_TEXT, it stays under the limit of 65,536 characters.
"""
_MOST_COMMENTED_STAND_INS = 100
_MOST_BARS = 300
"""The most bars in the timeline, since Mermaid draws no diagram of more than 50,000 characters."""
_LONGEST_TEXT = 4000
_EXACT: dict[type, tuple[str, ...]] = {
    Record: ("id", "goal", "started_at", "bt_version", "python", "compiler", "settings"),
    Entry: ("file", "hostname"),
    Outcome: ("module", "result", "sandbox"),
    StepTiming: ("name",),
    Failure: ("step",),
    Trial: ("result",),
    ExtensionOutcome: ("name", "version", "result"),
    FurtherFailure: ("name",),
    Diagnosis: ("blame", "kind"),
    Counts: ("tool",),
    Case: ("result",),
    Node: ("hostname", "os", "infiniband"),
    **{kind: tuple(kind.FIELDS) for kind in (Cpu, Gpu, StandIn, Tested, UsedSource)},
}
"""The fields that hold names, versions, checksums or one of a few words. Every other is free text.

A password may happen to be 'built' or '1234'. Masking it in these would falsify the record, and give the password away.
"""


class Report:
    def __init__(self, record: Record, secrets: Secrets) -> None:
        self.record = _published(record, secrets)
        done = "tested" if record.goal == "test" else "built"
        self.counted = [each for each in self.record.entries if each.outcome.result in (done, "failed", "skipped")]
        """The entries that the tally counts. What was installed already proves nothing, so it is only listed."""
        self.succeeded = sum(each.outcome.result == done for each in self.counted)
        self.failures = [each for each in self.counted if each.outcome.failure]

    @property
    def verdict(self) -> str:
        if not self.counted:
            return "NOTHING BUILT"
        return "SUCCESS" if self.succeeded == len(self.counted) else "FAILED"

    def as_file(self, extension: str) -> str:
        if extension == ".json":
            return self.record.to_json() + "\n"
        return self.markdown() if extension == ".md" else self._render("junit.xml.j2")

    def markdown(self, commit_note: str = "") -> str:
        steps = sum(len(each.outcome.steps) for each in self.counted)
        values = {
            "commit_note": commit_note or self.commit_note(),
            "by_step": steps <= _MOST_BARS,
            "most_bars": _MOST_BARS,
        }
        shown = len(self.record.entries)
        while len((text := self._render("report.md.j2", shown=shown, **values)).encode()) > _MOST_REPORT_BYTES:
            shown //= 2
        return text

    def comment(self, user: str, link: str, commit_note: str, *, of_this_pr: bool) -> str:
        return self._render(
            "comment.md.j2",
            user=user,
            link=link,
            commit_note=commit_note,
            tally=self.tally(of_this_pr),
            shown=_MOST_COMMENTED_FAILURES,
            most_stand_ins=_MOST_COMMENTED_STAND_INS,
        ).strip()

    def tally(self, of_this_pr: bool = True) -> str:
        tested = self.record.pull_request if of_this_pr else None
        recipes = tested.easyconfigs if tested else sum(each.named for each in self.record.entries)
        work = "Sanity check" if self.record.goal == "test" else "Build"
        scope = "this PR" if tested else "total"
        return f"{work} succeeded for {self.succeeded} out of {len(self.counted)} ({recipes} easyconfigs in {scope})"

    def commit_note(self, head: str = "") -> str:
        if not (tested := self.record.pull_request):
            return ""
        moved = (
            f" The head of the pull request has since moved to {head[:7]}." if head not in ("", tested.commit) else ""
        )
        return f"Tested commit {tested.commit[:7]}.{moved}"

    @property
    def stand_ins(self) -> dict[str, list[str]]:
        """What stood in for a dependency anywhere in the run, each with the packages that need it."""
        modules: dict[str, dict[str, None]] = {}
        for entry in self.record.entries:
            for each in entry.stand_ins:
                modules.setdefault(stood_in(each), {})[each.module] = None
        return {text: list(modules[text]) for text in sorted(modules, key=str.lower)}

    @property
    def sandboxes(self) -> dict[str, list[str]]:
        """What confined the run's commands, each with the packages that it held for."""
        modules: dict[str, list[str]] = {}
        for outcome in (entry.outcome for entry in self.record.entries if entry.outcome.sandbox):
            modules.setdefault(outcome.sandbox, []).append(outcome.module)
        return modules

    @property
    def node_line(self) -> str:
        node = self.record.node
        gpus = Counter(f"{gpu.model} ({gpu.compute_capability})" for gpu in node.gpus)
        parts = [node.os, node.cpu.architecture, f"{node.cpu.model} ({node.cpu.microarchitecture})"]
        parts += [*(f"{count} x {gpu}" for gpu, count in gpus.items()), f"Python {self.record.python}"]
        return f"{node.hostname} - {', '.join(parts)}"

    def _render(self, template: str, **values: Any) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            undefined=jinja2.StrictUndefined,
            autoescape=jinja2.select_autoescape(["xml.j2"]),
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {
            each.__name__: each
            for each in (
                markdown.plain,
                markdown.code,
                markdown.block,
                counted,
                duration,
                size,
                numbered,
                cause,
                stood_in,
                some_of,
                milliseconds,
            )
        }
        return environment.get_template(template).render(report=self, record=self.record, **values)


def _published(record: Record, secrets: Secrets) -> Record:
    """The record without secrets, the site's paths, or characters that break a format."""
    private = "|".join(map(re.escape, sorted(record.private, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?:{private})(?![\w-]|\.\w)")

    def public(text: str) -> str:
        return _well_formed(pattern.sub(lambda match: record.private[match[0]], secrets.mask(printable(text))))

    settings = dict(record.settings)
    if "optarch" in settings:  # The only one of them that is free text.
        settings["optarch"] = public(settings["optarch"])
    result: Record = _with_texts(record.replace(private={}, settings=settings), public)
    return result


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with its free text changed."""
    if isinstance(value, Frozen):
        exact, fields = _EXACT.get(type(value), ()), value.fields().items()
        return value.replace(
            **{name: _with_texts(item, _well_formed if name in exact else change) for name, item in fields}
        )
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_with_texts(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def _well_formed(text: str) -> str:
    text = re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"


def numbered(lines: Iterable[Line]) -> str:
    return "\n".join(f"{line.number:>6} | {line.text}".rstrip() for line in lines)


def cause(entry: Entry) -> str:
    """The first real error; else the end of the output, and bt's own message."""
    assert entry.outcome.failure and entry.diagnosis
    if error := entry.diagnosis.first_error:
        return "\n".join([f"{error.text}   (log line {error.number})", *entry.diagnosis.frames])
    return "\n".join([*(line.text for line in entry.diagnosis.tail[-3:]), entry.outcome.failure.message])


def stood_in(stand_in: StandIn) -> str:
    if stand_in.how == "left out":
        return f"{stand_in.name} {stand_in.asked} was left out (filter-deps)"
    used = f"the host's {stand_in.name} {stand_in.used} was used"
    return f"{stand_in.name} {stand_in.asked} was asked for, and {used}" if stand_in.asked else used


def some_of(modules: list[str], most: int) -> str:
    named = ", ".join(map(markdown.code, modules[:most]))
    return f"{named} and {len(modules) - most} more" if len(modules) > most else named


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
