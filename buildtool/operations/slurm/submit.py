"""Hand a plan to Slurm. Each job gets the request in a file, and plans again on its own node."""

import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import buildtool
from buildtool.base.errors import Error
from buildtool.base.files import remove_tree
from buildtool.base.signals import uninterrupted
from buildtool.base.traversal import nearest_among
from buildtool.base.wording import counted
from buildtool.operations.observer import Observer
from buildtool.operations.planning import accept, plan, refuse
from buildtool.operations.running import execute, new_id, new_run
from buildtool.operations.slurm.job import JobOrder
from buildtool.operations.stages import Stage
from buildtool.operations.workspace import Workspace
from buildtool.plan.plan import Package, Plan
from buildtool.process.events import Outcome
from buildtool.reports.record import Record, make_entry
from buildtool.reports.recorder import record_run
from buildtool.scheduler.slurm.batch import Batch, BatchJob, job_file
from buildtool.scheduler.slurm.client import Slurm
from buildtool.scheduler.slurm.handing_in import hand_in

_OF_THE_NODE = ("needs", "cpu", "cuda", "tool", "os-package", "host")
"""The kinds of problem that the submitting host cannot judge. A job finds them before it builds."""


class Submitted(NamedTuple):
    folder: Path
    batch: Batch


class _Job(NamedTuple):
    label: str
    packages: Sequence[Package]
    order: JobOrder
    after: Sequence[str] = ()
    where: Sequence[str] = ()
    """sbatch's options for its partition or node."""


def with_run_folder(workspace: Workspace) -> Workspace:
    """A workspace whose scratch files the jobs can see. The folder goes again unless something is submitted."""
    folder = workspace.settings.runs / "jobs" / new_id()
    folder.mkdir(mode=0o700, parents=True)
    workspace.cleanup.callback(lambda: None if (folder / "batch.json").exists() else remove_tree(folder))
    return workspace.replace(scratch_home=folder)


def submit(stage: Stage, on: Sequence[str], observer: Observer) -> Submitted | Record | None:
    """Fetch the sources and submit the jobs.

    The stage's workspace must come from `with_run_folder`. With `on`, each of those partitions or nodes builds
    everything.

    Returns the record of the fetch if that fails, and None if there is nothing to build.
    """
    workspace, folder, slurm = stage.workspace, stage.workspace.scratch_home, Slurm(stage.workspace.settings)
    assert folder
    nodes = slurm.places(list(dict.fromkeys(on))) if on else {}
    stages = {name: _apart(stage, name) for name in nodes} or {"": stage}
    plans = {name: plan(each) for name, each in stages.items()}
    problems = [problem for each in plans.values() for problem in each.problems if problem.kind not in _OF_THE_NODE]
    refuse(problems, "nothing was submitted")
    if nodes:
        jobs = [_Job(name, _todo(plans[name]), _order(stages[name]), (), nodes[name]) for name in nodes]
    else:
        accept(plans[""], observer)
        jobs = list(_jobs(plans[""], _order(stage)))
    if not jobs:
        return None
    for each in plans.values():  # Compute nodes often have no network.
        to_build = {module: package.replace(named=False) for module, package in each.packages.items()}
        if (fetched := execute(stage, each._replace(packages=to_build), "fetch", observer)).status:
            return fetched
    run = new_run(stage, next(iter(plans.values())), "install", folder.name)
    submitted = record_run(run, {}, datetime.now(UTC), workspace.tested).replace(entries=())
    (folder / "job.sh").write_text(_script(workspace.settings.environ))
    return Submitted(folder, _start(slurm, folder, jobs, Batch((), bool(nodes), submitted), observer))


def _apart(stage: Stage, name: str) -> Stage:
    """A copy of the stage that builds a report for one partition or node, in an install tree of its own."""
    settings = stage.workspace.settings
    workspace = stage.workspace.replace(settings=settings.replace(installpath=settings.installpath / "on" / name))
    return stage._replace(workspace=workspace, request=stage.request.replace(report=True))


def _order(stage: Stage) -> JobOrder:
    paths = tuple(os.path.abspath(recipe.path) for recipe in stage.recipes)
    settings, request = stage.workspace.settings, stage.request.replace(recipes=paths, listed_at=None)
    return JobOrder(settings.for_jobs(), request, "", settings.pull_request)


def _todo(planned: Plan) -> list[Package]:
    return [package for package in planned.packages.values() if package.action != "none"]


def _jobs(planned: Plan, order: JobOrder) -> Iterator[_Job]:
    todo = _todo(planned)
    if planned.together or any(
        package.throwaway for package in todo
    ):  # Their locks, or their prefix, last for one job.
        yield _Job("all", todo, order)
        return
    for module, after in nearest_among([package.module for package in todo], planned.built_on).items():
        package = planned.packages[module]
        request = order.request.replace(report=package.reported)
        yield _Job(module, [package], order.replace(request=request, only=module), sorted(after))


def _script(environ: Mapping[str, str]) -> str:
    command = shlex.join([sys.executable, "-P", "-m", "buildtool", "jobs", "run"])
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in _python_variables(environ).items())
    return f'#!/bin/sh\n{exports}exec {command} "$@"\n'


def _python_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables with which a job's Python finds this bt and its libraries."""
    variables = {name: environ[name] for name in ("PYTHONHOME", "PYTHONUSERBASE") if environ.get(name)}
    folders = environ["PYTHONPATH"].split(":") if environ.get("PYTHONPATH") else []
    if os.path.abspath(sys.path[0]) == os.path.dirname(buildtool.__path__[0]):  # `python -m buildtool` in a checkout.
        folders.insert(0, sys.path[0])
    if folders:
        variables["PYTHONPATH"] = ":".join(dict.fromkeys(map(os.path.abspath, folders)))
    return variables


def _start(slurm: Slurm, folder: Path, planned: Sequence[_Job], batch: Batch, observer: Observer) -> Batch:
    comment, jobs = f"bt {folder.name}", dict[str, BatchJob]()
    for job in planned:
        job.order.write(order := job_file(folder, job.label, "order"))
        output, command = str(job_file(folder, job.label, "out")), [str(folder / "job.sh"), str(order)]
        arguments = slurm.arguments(job.label, comment, output, command, job.where)
        entries = (make_entry(each.path, each.named, Outcome(each.module, "skipped")) for each in job.packages)
        jobs[job.label] = BatchJob("", job.label, tuple(job.after), tuple(entries), arguments)
    try:
        hand_in(slurm, jobs)
        batch = batch.replace(jobs=tuple(jobs.values()), destination=slurm.destination)
        batch.write(folder / "batch.json")
    except BaseException:
        with uninterrupted():
            ids = {each.id for each in jobs.values() if each.id}
            try:  # Slurm may have a job whose id sbatch never printed.
                slurm.cancel(ids | {id for id, each in slurm.queue().items() if each.comment == comment})
                observer.say(f"Cancelled the {counted(len(ids), 'job')} that had been submitted.")
            except Error as error:
                observer.say(f"{error}\nCancel what was submitted with: scancel {' '.join(ids)}" if ids else str(error))
        raise
    return batch
