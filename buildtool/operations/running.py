"""Carry a plan out on this node, and make its record."""

import os
from datetime import UTC, datetime

from buildtool.base.errors import describe_os_error
from buildtool.install.policy import means_for
from buildtool.install.run import Goal, Run
from buildtool.operations.declared import declared_otherwise
from buildtool.operations.observer import Observer
from buildtool.operations.stages import Stage
from buildtool.operations.workspace import Workspace
from buildtool.plan.plan import Plan
from buildtool.reports.record import Record
from buildtool.reports.recorder import record_run
from buildtool.scheduler.executor import Executor
from buildtool.store.modules.module_file import template


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{os.urandom(2).hex()}"


def new_run(stage: Stage, plan: Plan, goal: Goal, id: str = "") -> Run:
    workspace = stage.workspace
    return Run(
        id=id or new_id(),
        goal=goal,
        plan=plan,
        settings=workspace.settings,
        registry=workspace.registry,
        collections=workspace.catalog.collections,
        secrets=workspace.secrets(),
        keep_going=stage.request.keep_going or goal != "install",
    )


def execute(stage: Stage, plan: Plan, goal: Goal, observer: Observer) -> Record:
    started, run, settings = datetime.now(UTC), new_run(stage, plan, goal), stage.workspace.settings
    stage.workspace.make_ready(observer)  # Each stage of an easystack may have a umask of its own.
    if goal != "fetch":
        means_for(settings, settings.pull_request)  # The kernel is tried once here, and not in every worker.
    if goal == "install":
        for difference in declared_otherwise(settings, plan):
            observer.say(difference)
        template(settings.module_syntax)  # Compiled once here, not once in every worker.
    with observer.watch(len(run.todo)) as watcher:
        executor = Executor(run, watcher)
        executor.execute()
    return record_run(run, executor.outcomes, started, stage.workspace.tested)


def save(workspace: Workspace, record: Record, observer: Observer) -> None:
    try:
        record.write(workspace.settings.runs / f"{record.id}.json")
    except OSError as error:
        observer.say(f"The record of this run could not be saved: {describe_os_error(error)}")
