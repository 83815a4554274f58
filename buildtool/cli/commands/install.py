from typing import TYPE_CHECKING

from buildtool.base.errors import UsageError, nearest
from buildtool.cli.arguments import Invocation
from buildtool.cli.command_table import COMMANDS
from buildtool.cli.output import print_json
from buildtool.cli.requests import reporting_for, stages_of, wants_a_report
from buildtool.operations.install import carry_out
from buildtool.operations.planning import accept, plan, refuse
from buildtool.operations.stages import Stage
from buildtool.operations.workspace import Workspace
from buildtool.plan.plan import Plan

if TYPE_CHECKING:
    from buildtool.operations.reporting import Reporting


def run(asked: Invocation, workspace: Workspace) -> int:
    if "job" in asked.options:
        from buildtool.cli.in_jobs import install_in_jobs

        return install_in_jobs(asked, workspace)
    if stray := asked.options.keys() & {"detach", "on"}:
        raise UsageError(f"--{stray.pop()} goes with --job")
    reporting = reporting_for(asked, workspace) if wants_a_report(asked) else None
    stages = _stages(asked, workspace)
    if reporting and len(stages) > 1:
        raise UsageError("a report is of one run, and entries of an easystack with different options are several")
    plans = [plan(stage) for stage in stages]
    refuse([problem for each in plans for problem in each.problems], "nothing was built")
    status = _install(asked, stages[0], plans[0], reporting)
    for stage in stages[1:]:  # Each is planned again, so that what an earlier one has installed is not built twice.
        if not status or "keep-going" in asked.options:
            ended = _install(asked, stage, plan(stage), reporting)
            status = status or ended
    return status


def _stages(asked: Invocation, workspace: Workspace) -> list[Stage]:
    """Read the stages to install. A misspelt command is parsed as `bt RECIPE`, so the error suggests the command."""
    try:
        return stages_of(asked, workspace)
    except UsageError as error:
        word = asked.options.get("implied-install", "")
        if f"no recipe matches '{word}'" in str(error) and (command := nearest(word, COMMANDS, cutoff=0.75)):
            raise UsageError(f"'{word}' is neither a command nor a recipe; did you mean 'bt {command[0]}'?") from None
        raise


def _install(asked: Invocation, stage: Stage, planned: Plan, reporting: "Reporting | None") -> int:
    refuse(planned.problems, "it was not built")
    accept(planned, asked.terminal)
    if all(package.action == "none" for package in planned.packages.values()):
        _print_nothing_to_do(asked, planned)
        return 0
    from buildtool.cli.display.summary import print_summary

    record = carry_out(stage, planned, asked.terminal)
    print_summary(asked, stage.workspace, record)
    return reporting.deliver(record) if reporting else record.status


def _print_nothing_to_do(asked: Invocation, planned: Plan) -> None:
    """Print the result of an install with nothing to do. No record is made, since describing the node is slow."""
    named = [package for package in planned.packages.values() if package.named and package.install]
    if asked.json:
        entries = [
            {
                "file": each.path and each.path.name,
                "named": True,
                "outcome": {"module": each.module, "result": "present"},
            }
            for each in named
        ]
        print_json({"goal": "install", "entries": entries})
    else:
        print("\n".join(f"{package.module} is already installed" for package in named) or "There is nothing to build.")
