"""The closing summary of a run."""

import os
from collections import Counter

from buildtool.base.wording import counted, duration
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import columns, print_columns, say
from buildtool.operations.workspace import Workspace
from buildtool.process.events import Outcome
from buildtool.reports.annotations import annotated
from buildtool.reports.logscan import printable
from buildtool.reports.record import Entry, Record
from buildtool.store.layout import Layout

_SHOWN_TAIL = 8


def print_failures(record: Record, heading: str = "") -> None:
    for entry in record.entries:
        if entry.outcome.failure:
            text = f"\n{heading}{_explanation(entry)}"
            say(annotated(entry, text) if os.environ.get("GITHUB_ACTIONS") == "true" else text)


def print_summary(asked: Invocation, workspace: Workspace, record: Record) -> None:
    print_failures(record)
    if asked.json:
        print(record.to_json(indent=None))
        return
    rows = [_row(entry.outcome, workspace.layout) for entry in record.entries]
    say("")
    for entry, row in zip(record.entries, columns(rows).splitlines(), strict=True):
        print(row)
        trials: list[tuple[str, ...]] = [(each.result, each.name, each.detail) for each in entry.outcome.trials]
        if entry.tests:
            trials += [("flaky", each.name, "") for each in entry.tests.cases if each.result == "flaky"]
        print_columns(trials, "    ")
    counts = Counter(entry.outcome.result for entry in record.entries)
    print(
        f"{', '.join(f'{count} {result}' for result, count in counts.items())} in {duration(record.seconds)}",
        flush=True,
    )
    modules = " ".join(each.outcome.module for each in record.entries if each.named and not each.outcome.throwaway)
    if record.goal == "install" and modules and not record.status:
        load = f"module use {workspace.layout.modules} && module load {modules}"
        if workspace.settings.hierarchical:
            load = f"module use {workspace.layout.modules}/Core, then load its compiler and MPI, and then it"
        say(f'To use it:  {load}\n       or:  eval "$(bt env {modules})"')


def _row(outcome: Outcome, layout: Layout) -> tuple[str, ...]:
    if outcome.failure:
        detail = f"in the {outcome.failure.step} step"
    elif outcome.result in ("built", "restored", "present", "republished"):
        detail = "in a throwaway prefix" if outcome.throwaway else str(layout.prefix(outcome.module))
    else:
        detail = outcome.note
    return outcome.result, outcome.module, duration(outcome.seconds) if outcome.steps else "", detail


def _explanation(entry: Entry) -> str:
    outcome, diagnosis = entry.outcome, entry.diagnosis
    assert outcome.failure and diagnosis
    lines = []
    if error := diagnosis.first_error:
        lines.append(f"{error.text}   (log line {error.number})")
        lines += diagnosis.frames
        if error.text.endswith(":"):  # CMake says what is wrong on the lines below.
            lines += [line.text for line in diagnosis.context if line.number > error.number and line.text][:3]
    else:
        lines += [f"{line.number:>5} | {line.text}" for line in diagnosis.tail[-_SHOWN_TAIL:]]
    lines += printable(outcome.failure.message).splitlines()
    lines += [printable(line) for trial in outcome.trials for line in trial.evidence]
    if diagnosis.errors or diagnosis.warnings:
        lines.append(
            f"Its output has {counted(diagnosis.errors, 'error')} and {counted(diagnosis.warnings, 'warning')}."
        )
    for further in entry.further_failures:
        lines.append(printable(further.message).partition("\n")[0])
        if further.first_error:
            lines.append(f"  {further.first_error.text}   (log line {further.first_error.number})")
    if diagnosis.blame == "surroundings":
        lines.append(f"The surroundings failed{f' ({diagnosis.kind})' if diagnosis.kind else ''}, not the recipe.")
    lines += [f"log:    bt log {outcome.module}"] if outcome.log else []
    lines += [f"files:  {outcome.build_dir}", f"debug:  bt shell {outcome.module}"] if outcome.build_dir else []
    headline = (
        f"{outcome.module} failed in the {outcome.failure.step} step after {duration(outcome.seconds)}. {outcome.note}"
    )
    return "\n  ".join([headline.rstrip(), *lines])
