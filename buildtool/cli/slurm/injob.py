"""What `bt install` does inside a Slurm job."""

from datetime import UTC, datetime
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.cli.carrying_out import execute, new_run
from buildtool.cli.context import Context
from buildtool.cli.display.progress import PlainProgress
from buildtool.cli.display.summary import print_summary
from buildtool.cli.lookup import named_recipes
from buildtool.cli.planning import Stage
from buildtool.plan.plan import Package
from buildtool.process.events import Failure, Outcome
from buildtool.reports.recorder import record_run


class _Steps(PlainProgress):
    def __init__(self, total: int, path: Path) -> None:
        super().__init__(total)
        self._path = path

    def step(self, module: str, step: str) -> None:
        self._path.write_text(step)
        super().step(module, step)


def run_job(context: Context) -> int:
    result, module = Path(context.options["job-result"]), context.options.get("job-package")
    plan = Stage(context, named_recipes(context), []).plan(report="job-report" in context.options)
    if module:
        plan = plan.only(module)
    if plan.problems:
        outcomes = {
            name: _refused(each) for name, each in plan.packages.items() if each.problems or each.action != "none"
        }
        record = record_run(new_run(context, plan, "install"), outcomes, datetime.now(UTC), None)
    else:
        total = sum(each.action != "none" for each in plan.packages.values())
        record = execute(context, plan, "install", _Steps(total, result.with_suffix(".step")))
    record.write(result)
    print_summary(context, record)
    return record.status


def _refused(package: Package) -> Outcome:
    if not package.problems:
        return Outcome(package.module, "skipped", note="the plan cannot be built on this node")
    message = "\n".join(problem.message for problem in package.problems)
    return Outcome(package.module, "failed", failure=Failure("plan", message, UsageError.status))
