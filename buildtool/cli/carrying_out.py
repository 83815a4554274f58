"""Carry a plan out, while showing its progress, and tell how it went."""

import contextlib
import os
import sys
from datetime import UTC, datetime

from buildtool.base.errors import describe_os_error
from buildtool.cli.context import Context
from buildtool.cli.declared import differences
from buildtool.cli.display.progress import PlainProgress
from buildtool.cli.display.summary import print_summary
from buildtool.cli.output import say
from buildtool.cli.redaction import secrets_of
from buildtool.install.run import Goal, Run
from buildtool.plan.plan import Plan
from buildtool.reports.record import Record
from buildtool.reports.recorder import record_run
from buildtool.scheduler.executor import Executor
from buildtool.store.modules.module_file import template


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{os.urandom(2).hex()}"


def new_run(context: Context, plan: Plan, goal: Goal, id: str = "") -> Run:
    return Run(
        id=id or new_id(),
        goal=goal,
        plan=plan,
        settings=context.settings,
        registry=context.registry,
        collections=context.catalog.collections,
        secrets=secrets_of(context),
        keep_going="keep-going" in context.options or goal != "install",
    )


def carry_out(context: Context, plan: Plan, goal: Goal) -> Record:
    record = execute(context, plan, goal)
    if goal != "fetch":
        save(context, record)
    print_summary(context, record)
    return record


def execute(context: Context, plan: Plan, goal: Goal, watcher: PlainProgress | None = None) -> Record:
    started, run = datetime.now(UTC), new_run(context, plan, goal)
    if goal == "install":
        for difference in differences(context.configuration, plan):
            say(difference)
        template(context.settings.module_syntax)  # Compiled once here, not once in every worker.
    with contextlib.nullcontext(watcher) if watcher else progress_for(context, len(run.todo)) as progress:
        executor = Executor(run, progress)
        executor.execute()
    return record_run(run, executor.outcomes, started, context.tested)


def save(context: Context, record: Record) -> None:
    try:
        record.write(context.settings.runs / f"{record.id}.json")
    except OSError as error:
        say(f"The record of this run could not be saved: {describe_os_error(error)}")


def progress_for(context: Context, total: int) -> contextlib.AbstractContextManager[PlainProgress]:
    if sys.stderr.isatty() and context.settings.environ.get("TERM", "dumb") != "dumb":
        from buildtool.cli.display.live import LiveProgress

        return LiveProgress(total)
    return contextlib.nullcontext(PlainProgress(total))
