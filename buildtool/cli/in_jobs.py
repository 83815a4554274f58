"""`bt install --job` and `bt jobs follow`."""

from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.frozen import as_plain
from buildtool.base.wording import counted
from buildtool.cli.arguments import Invocation
from buildtool.cli.display.summary import print_failures, print_summary
from buildtool.cli.output import print_columns, print_json, say
from buildtool.cli.requests import reporting_for, stages_of, wants_a_report
from buildtool.operations.reporting import Reporting
from buildtool.operations.slurm.follow import follow
from buildtool.operations.slurm.submit import Submitted, submit, with_run_folder
from buildtool.operations.workspace import Workspace
from buildtool.reports.record import Record
from buildtool.scheduler.slurm.batch import Batch


def install_in_jobs(asked: Invocation, workspace: Workspace) -> int:
    if "detach" in asked.options and wants_a_report(asked):
        raise UsageError("with --detach there is no report yet; ask for it with: bt jobs follow --upload-test-report")
    reporting = reporting_for(asked, workspace) if wants_a_report(asked) else None
    stage, *others = stages_of(asked, with_run_folder(workspace))
    if others:
        raise UsageError("--job takes an easystack only if all its entries have the same options")
    match submit(stage, asked.options["on"].split(",") if "on" in asked.options else (), asked.terminal):
        case Submitted(folder, batch):
            _print_submitted(asked, folder.name, batch)
            return 0 if "detach" in asked.options else follow_and_print(asked, workspace, folder, batch, reporting)
        case Record() as fetched:
            print_summary(asked, workspace, fetched)
            return fetched.status
    asked.terminal.posted("There is nothing to build.")
    return 0


def _print_submitted(asked: Invocation, run: str, batch: Batch) -> None:
    detached = "detach" in asked.options
    ids = {job.label: job.id for job in batch.jobs if job.id}
    waiting = [job.label for job in batch.jobs if not job.id]
    say(f"Submitted {counted(len(ids), 'job')}. Follow or cancel them with: bt jobs follow|cancel {run}")
    if waiting:
        say(
            f"Slurm's submit limit leaves no room for {len(waiting)} more. They are submitted as jobs end, "
            f"but only while {f'you run: bt jobs follow {run}' if detached else 'bt follows.'}"
        )
    if detached and asked.json:
        print_json({"run": run, "jobs": ids, "unsubmitted": waiting})
    elif detached:
        print(run)


def follow_and_print(
    asked: Invocation, workspace: Workspace, folder: Path, batch: Batch, reporting: Reporting | None
) -> int:
    records, lost = follow(workspace, folder, batch, asked.terminal)
    if batch.apart:
        _print_table(asked, records)
    else:
        print_summary(asked, workspace, records[""])
    statuses = []
    for label, record in records.items():
        if reporting and label in lost:
            say(f"Nothing is reported for {label}: its job left no record of the node.")
        statuses.append(reporting.deliver(record, label) if reporting and label not in lost else record.status)
    return min(filter(None, statuses), default=0)


def _print_table(asked: Invocation, records: dict[str, Record]) -> None:
    for label, record in records.items():
        print_failures(record, f"On {label}: ")
    if asked.json:
        print_json({"records": {label: as_plain(record) for label, record in records.items()}})
        return
    results = {
        label: {each.outcome.module: each.outcome.result for each in record.entries}
        for label, record in records.items()
    }
    modules = dict.fromkeys(module for each in results.values() for module in each)
    rows = [(module, *(each.get(module, "present") for each in results.values())) for module in modules]
    print_columns([("", *results), *rows])
