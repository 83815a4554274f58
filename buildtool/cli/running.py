"""Carry a plan out, while showing its progress, and tell how it went."""

import contextlib
import os
import sys
from datetime import UTC, datetime

from buildtool.build.executor import Executor, Goal, Run
from buildtool.cli.context import Context
from buildtool.cli.declared import differences
from buildtool.cli.output import say
from buildtool.cli.privacy import secrets_of
from buildtool.cli.progress import PlainProgress
from buildtool.cli.summary import print_summary
from buildtool.errors import describe_os_error
from buildtool.plan.plan import Plan
from buildtool.reports.record import Record
from buildtool.reports.recorder import record_run
from buildtool.store.modulefile import template


def carry_out(context: Context, plan: Plan, goal: Goal) -> Record:
    settings, started = context.settings, datetime.now(UTC)
    run = Run(
        id=f"{started:%Y%m%d-%H%M%S-%f}-{os.urandom(2).hex()}",
        goal=goal,
        plan=plan,
        settings=settings,
        registry=context.registry,
        collections=context.catalog.collections,
        secrets=secrets_of(context),
        keep_going="keep-going" in context.options or goal != "install",
    )
    if goal == "install":
        for difference in differences(context.configuration, plan):
            say(difference)
        template(settings.module_syntax)  # Compiled once here, not once in every worker.
    with _progress(context, len(run.todo)) as progress:
        executor = Executor(run, progress)
        executor.execute()
    record = record_run(run, executor.outcomes, started, context.tested)
    if goal != "fetch":
        try:
            record.write(settings.runs / f"{run.id}.json")
        except OSError as error:
            say(f"The record of this run could not be saved: {describe_os_error(error)}")
    print_summary(context, record)
    return record


def _progress(context: Context, total: int) -> contextlib.AbstractContextManager[PlainProgress]:
    if sys.stderr.isatty() and context.settings.environ.get("TERM", "dumb") != "dumb":
        from buildtool.cli.live import LiveProgress

        return LiveProgress(total)
    return contextlib.nullcontext(PlainProgress(total))
