"""`bt install --job`: hand a plan to Slurm. Each job runs `bt install` itself, and plans again on its own node."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import buildtool
from buildtool.base.errors import Error, UsageError
from buildtool.base.files import remove_tree
from buildtool.base.signals import uninterrupted
from buildtool.base.traversal import nearest_among
from buildtool.base.wording import counted
from buildtool.cli.carrying_out import execute, new_id, new_run
from buildtool.cli.command_table import REPORTING
from buildtool.cli.context import Context
from buildtool.cli.display.summary import print_summary
from buildtool.cli.forge.reporting import Reporting
from buildtool.cli.output import print_json, say
from buildtool.cli.planning import Stage, keep_named, mention_outdated, refuse, stages_of
from buildtool.cli.slurm.following import follow
from buildtool.plan.plan import Package, Plan
from buildtool.process.events import Outcome
from buildtool.reports.record import make_entry
from buildtool.reports.recorder import record_run
from buildtool.scheduler.slurm.batch import Batch, BatchJob, job_file
from buildtool.scheduler.slurm.client import Slurm
from buildtool.scheduler.slurm.handing_in import hand_in
from buildtool.settings.declarations import SETTINGS, as_text

_OF_THE_NODE = ("needs", "cpu", "cuda", "tool", "os-package", "host")
"""Problems that the host which submits cannot judge. A job finds them before it builds."""
_PASSED_ON = (
    "rebuild",
    "rebuild-outdated",
    "rebuild-dependents",
    "keep-going",
    "only-deps",
    "module-only",
    "skip",
    "resume",
)
_NOT_FOR_JOBS = (
    "mirrors",
    "origins",
    "binary-cache",
    "github-",
    "pr-",
    "job-",
    "cache-signing-key",
    "parallel",
    "max-parallel",
)


class _Part(NamedTuple):
    label: str
    packages: Sequence[Package]
    options: Sequence[str]
    after: Sequence[str] = ()
    where: Sequence[str] = ()


def submit(context: Context) -> int:
    options, slurm = context.options, Slurm(context.settings)
    if "detach" in options and options.keys() & REPORTING:
        raise UsageError("with --detach there is no report yet; ask for it with: bt jobs follow --upload-test-report")
    reporting = Reporting(context) if options.keys() & REPORTING else None
    places = slurm.places(list(dict.fromkeys(options["on"].split(",")))) if "on" in options else {}
    folder = context.scratch_home = context.settings.runs / "jobs" / new_id()
    folder.mkdir(mode=0o700, parents=True)
    context.cleanup.callback(lambda: None if (folder / "batch.json").exists() else remove_tree(folder))
    stage, *others = stages_of(context)
    if others:
        raise UsageError("--job takes an easystack only if all its entries have the same options")
    plans = {name: _plan_apart(stage, name) for name in places} or {"": stage.plan(report=bool(reporting))}
    refuse(
        [each for plan in plans.values() for each in plan.problems if each.kind not in _OF_THE_NODE],
        "nothing was submitted",
    )
    if places:
        parts = [
            _Part(
                name, _todo(plans[name]), ["--job-report", f"--installpath={plans[name].layout.root}"], (), places[name]
            )
            for name in places
        ]
    else:
        mention_outdated(plans[""])
        keep_named(plans[""])
        parts = list(_parts(plans[""], report=bool(reporting)))
    if not parts:
        (say if context.json else print)("There is nothing to build.")
        return 0
    for plan in plans.values():  # Compute nodes often have no network.
        to_build = {module: each.replace(named=False) for module, each in plan.packages.items()}
        if (fetched := execute(stage.context, plan._replace(packages=to_build), "fetch")).status:
            print_summary(context, fetched)
            return fetched.status
    run = new_run(stage.context, next(iter(plans.values())), "install", folder.name)
    submitted = record_run(run, {}, datetime.now(UTC), stage.context.tested).replace(entries=())
    (folder / "job.sh").write_text(_script(stage))
    batch = _start(slurm, folder, parts, Batch((), bool(places), submitted))
    ids = {job.label: job.id for job in batch.jobs if job.id}
    waiting = [job.label for job in batch.jobs if not job.id]
    say(f"Submitted {counted(len(ids), 'job')}. Follow or cancel them with: bt jobs follow|cancel {folder.name}")
    if waiting:
        say(
            f"Slurm's submit limit leaves no room for {len(waiting)} more. They are submitted as jobs end, "
            f"but only while {f'you run: bt jobs follow {folder.name}' if 'detach' in options else 'bt follows.'}"
        )
    if "detach" not in options:
        return follow(context, folder, batch, reporting)
    if context.json:
        print_json({"run": folder.name, "jobs": ids, "unsubmitted": waiting})
    else:
        print(folder.name)
    return 0


def _plan_apart(stage: Stage, name: str) -> Plan:
    settings = stage.context.settings
    stage.context.settings = settings.replace(installpath=settings.installpath / "on" / name)
    try:
        return stage.plan(report=True)
    finally:
        stage.context.settings = settings


def _todo(plan: Plan) -> list[Package]:
    return [package for package in plan.packages.values() if package.action != "none"]


def _parts(plan: Plan, *, report: bool) -> Iterator[_Part]:
    todo = _todo(plan)
    if plan.together or any(package.throwaway for package in todo):  # Their locks, or their prefix, last for one job.
        yield _Part("all", todo, ["--job-report"] if report else [])
        return
    for module, after in nearest_among([package.module for package in todo], plan.built_on).items():
        package, options = plan.packages[module], [f"--job-package={module}"]
        yield _Part(
            module, [package], [*options, "--job-report"] if report and package.named else options, sorted(after)
        )


def _script(stage: Stage) -> str:
    """Every setting is spelt out, so that a job does not depend on variables or files that its node lacks."""
    context = stage.context
    values = {
        name: getattr(context.settings, name.replace("-", "_"), None)
        for name in SETTINGS
        if not name.startswith(_NOT_FOR_JOBS)
    }
    values |= {
        "origins": (),
        "binary-cache": [each for each in context.settings.binary_cache if "@" not in each or "://" not in each],
    }
    words = [f"--{name}={text}" for name, value in values.items() if (text := as_text(name, value))]
    words += [f"--{name}" for name in _PASSED_ON if name in context.options]
    words += [f"--{name}={value}" for name, value in context.options.items() if name.startswith("try-")]
    recipes = [os.path.abspath(recipe.path) for recipe in stage.recipes]
    command = shlex.join([sys.executable, "-P", "-m", "buildtool", "install", *recipes, *words])
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in _python_variables(context).items())
    return f'#!/bin/sh\n{exports}exec {command} "$@"\n'


def _python_variables(context: Context) -> dict[str, str]:
    """Those with which a job's Python finds this bt and its libraries."""
    environ = context.settings.environ
    variables = {name: environ[name] for name in ("PYTHONHOME", "PYTHONUSERBASE") if environ.get(name)}
    folders = environ["PYTHONPATH"].split(":") if environ.get("PYTHONPATH") else []
    if os.path.abspath(sys.path[0]) == os.path.dirname(buildtool.__path__[0]):  # `python -m buildtool` in a checkout.
        folders.insert(0, sys.path[0])
    if folders:
        variables["PYTHONPATH"] = ":".join(dict.fromkeys(map(os.path.abspath, folders)))
    return variables


def _start(slurm: Slurm, folder: Path, parts: Sequence[_Part], batch: Batch) -> Batch:
    comment, jobs = f"bt {folder.name}", dict[str, BatchJob]()
    for part in parts:
        command = [str(folder / "job.sh"), f"--job-result={job_file(folder, part.label, 'json')}", *part.options]
        arguments = slurm.arguments(part.label, comment, str(job_file(folder, part.label, "out")), command, part.where)
        entries = (make_entry(each.path, each.named, Outcome(each.module, "skipped")) for each in part.packages)
        jobs[part.label] = BatchJob("", part.label, tuple(part.after), tuple(entries), arguments)
    try:
        hand_in(slurm, jobs)
        batch = batch.replace(jobs=tuple(jobs.values()), destination=slurm.destination)
        batch.write(folder / "batch.json")
    except BaseException:
        with uninterrupted():
            ids = {job.id for job in jobs.values() if job.id}
            try:  # One that sbatch did not get to name may be there all the same.
                slurm.cancel(ids | {id for id, each in slurm.queue().items() if each.comment == comment})
                say(f"Cancelled the {counted(len(ids), 'job')} that had been submitted.")
            except Error as error:
                say(f"{error}\nCancel what was submitted with: scancel {' '.join(ids)}" if ids else str(error))
        raise
    return batch
