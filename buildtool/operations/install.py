"""Build and install recipes, with all that they need."""

from typing import TYPE_CHECKING

from buildtool.operations.observer import Observer
from buildtool.operations.planning import accept, plan, refuse
from buildtool.operations.request import InstallRequest
from buildtool.operations.stages import Stage, read_stage
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import changes_below
from buildtool.plan.plan import Plan

if TYPE_CHECKING:
    from buildtool.reports.record import Record


def install(workspace: Workspace, request: InstallRequest, observer: Observer) -> "Record":
    """Plan and run an install.

    Raises UsageError if the plan cannot be built; a failed build is reported in the record.
    """
    stage = read_stage(workspace, request, observer)
    planned = plan(stage)
    refuse(planned.problems, "nothing was built")
    accept(planned, observer)
    return carry_out(stage, planned, observer)


def carry_out(stage: Stage, planned: Plan, observer: Observer) -> "Record":
    """The second half of `install`, for callers that look at the plan first. They may skip it if nothing is to do."""
    from buildtool.operations.running import execute, save

    record = execute(stage, planned, "install", observer)
    save(stage.workspace, record, observer)
    built = [each.outcome.module for each in record.entries if each.outcome.result in ("built", "restored")]
    if replaced := [module for module in built if planned.packages[module].replaces]:
        _mention_left_behind(InstallGraph(planned.layout), replaced, observer)
    return record


def _mention_left_behind(installs: InstallGraph, replaced: list[str], observer: Observer) -> None:
    from buildtool.store.ownership import some_of

    dependents = [installs.all[module] for module in installs.dependents_of(replaced)]
    if outdated := [each.module for each in dependents if any(changes_below(each, installs))]:
        command = f"bt install --rebuild-dependents {' '.join(replaced)}"
        observer.say(
            f"Built on what was replaced, and now outdated: {some_of(outdated)}. Build them again with: {command}"
        )
    if foreign := [each.module for each in dependents if not each.receipt]:
        observer.say(
            f"Built on what was replaced, with no receipt by which bt could keep track of them: {some_of(foreign)}"
        )
