from typing import TYPE_CHECKING

from buildtool.base.errors import UsageError
from buildtool.cli.command_table import REPORTING
from buildtool.cli.context import Context
from buildtool.cli.output import print_json
from buildtool.cli.planning import keep_named, mention_left_behind, mention_outdated, refuse, stages_of
from buildtool.plan.plan import Plan

if TYPE_CHECKING:
    from buildtool.cli.forge.reporting import Reporting


def run(context: Context) -> int:
    if "job-result" in context.options:
        from buildtool.cli.slurm.injob import run_job

        return run_job(context)
    if "job" in context.options:
        from buildtool.cli.slurm.submitting import submit

        return submit(context)
    if stray := context.options.keys() & {"detach", "on"}:
        raise UsageError(f"--{stray.pop()} goes with --job")
    reporting = None
    if context.options.keys() & REPORTING:
        from buildtool.cli.forge.reporting import Reporting

        reporting = Reporting(context)
    stages = stages_of(context)
    if reporting and len(stages) > 1:
        raise UsageError("a report is of one run, and entries of an easystack with different options are several")
    plans = [stage.plan(report=bool(reporting)) for stage in stages]
    refuse([problem for plan in plans for problem in plan.problems], "nothing was built")
    status = 0
    for stage, plan in zip(stages, plans, strict=True):
        if not status or "keep-going" in context.options:
            # What an earlier stage has installed is not built again.
            ended = _install(stage.context, plan if stage is stages[0] else stage.plan(), reporting)
            status = status or ended
    return status


def _install(context: Context, plan: Plan, reporting: "Reporting | None") -> int:
    refuse(plan.problems, "it was not built")
    mention_outdated(plan)
    keep_named(plan)
    if any(package.action != "none" for package in plan.packages.values()):
        from buildtool.cli.carrying_out import carry_out

        record = carry_out(context, plan, "install")
        built = [each.outcome.module for each in record.entries if each.outcome.result in ("built", "restored")]
        mention_left_behind(plan, built)
        return reporting.deliver(record) if reporting else record.status
    named = [package for package in plan.packages.values() if package.named and package.install]
    if context.json:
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
    return 0
