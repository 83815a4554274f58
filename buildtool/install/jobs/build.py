"""Build a package, or the extensions that its install lacks, in a transaction."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from buildtool.base.digest import digest
from buildtool.base.files import remove_tree
from buildtool.build.steps import Step
from buildtool.install.build_directory import build_directory, working_in
from buildtool.install.build_spec import foundation_of, spec_for_building
from buildtool.install.child import run_without_prefix
from buildtool.install.filling import NeedsAnotherWay, Way, commit, fill, first_way, transacting
from buildtool.install.job import Job
from buildtool.install.policy import read_reach
from buildtool.install.receipts import make_receipt
from buildtool.pipeline.build_directory import MARK, Point, forget_progress, read_progress
from buildtool.pipeline.build_spec import BuildSpec, UnitSpec
from buildtool.pipeline.extensions.extension import TREES
from buildtool.pipeline.jobs import build as pipeline
from buildtool.plan.decision import Extend
from buildtool.recipes.recipe import Recipe
from buildtool.sources.fetch import Fetched
from buildtool.store.fingerprint import parameter_digests
from buildtool.store.manifest import not_as_installed
from buildtool.store.ownership import contents_of, is_built_by_bt
from buildtool.store.permissions import make_writable
from buildtool.store.transaction import Transaction

_NOT_OF_A_PART = ("enhance_sanity_check", "exts_classmap", "exts_default_options")
"""A part inherits these. They do not shape its files, or only through its easyblock and its other parameters."""


def build(job: Job, sources: Sequence[Fetched]) -> None:
    work = build_directory(job.settings, job.layout, job.module)
    way = first_way(job)
    while True:
        try:
            return _build(job, work, sources, way)
        except NeedsAnotherWay as another:
            job.tell(f"building it again, confined in another way, since it failed with: {another}")
            forget_progress(work)
            way = another.way


def _build(job: Job, work: Path, sources: Sequence[Fetched], way: Way) -> None:
    started, foundation = time.monotonic(), foundation_of(job)
    spec = spec_for_building(job, work, foundation, sources)
    resumes = _resumes(job, work)
    spec = spec.replace(
        resume=_resume_point(job, spec) if resumes else None,
        parts=_with_inputs(spec.parts, sources),
        reuses_extensions=_reuses_extensions(job),
        extends=isinstance(job.package.decision, Extend),
    )
    keeps_extensions = resumes and not job.package.reported
    with working_in(job, work, keep=bool(spec.resume) or keeps_extensions), transacting(job) as transaction:
        if not keeps_extensions:
            remove_tree(work / TREES)
        elif not spec.resume:
            _empty_but_for_extensions(work)
        if spec.extends:
            others, steps = _copy_to_extend(transaction), pipeline.extend
        else:
            others, steps = {}, pipeline.build
        built, sandbox = fill(job, transaction, steps, spec, way)
        job.announce(Step.MODULE)
        seconds = time.monotonic() - started
        receipt = make_receipt(job, transaction.journal.id, built, foundation, transaction.tree, sources, seconds)
        commit(job, transaction, receipt.replace(sandbox=sandbox), sources, others)


def _with_inputs(parts: Sequence[UnitSpec], sources: Sequence[Fetched]) -> tuple[UnitSpec, ...]:
    checksums = {source.filename: source.sha256 for source in sources}

    def inputs(recipe: Recipe) -> str:
        files = (*recipe.sources, *(patch.source for patch in recipe.patches))
        described = [(file.filename, file.extract_cmd, checksums.get(file.filename)) for file in files]
        parameters = {name: each for name, each in parameter_digests(recipe).items() if name not in _NOT_OF_A_PART}
        return digest([recipe.name, recipe.version, recipe.easyblock, parameters, described])

    return tuple(part.replace(inputs=inputs(part.recipe)) for part in parts)


def _empty_but_for_extensions(work: Path) -> None:
    """The package starts again. The extensions that the failed build has made are reused if they still hold."""
    for path in work.iterdir():
        if path.name not in (TREES, MARK):
            remove_tree(path)


def _reuses_extensions(job: Job) -> bool:
    """What a pull request has built goes into no build but one of that pull request."""
    whole, install = job.package.whole_build, job.package.install
    built_by = install.receipt.pull_request if install and install.receipt else ""
    return bool(whole and not whole.anew) and built_by in ("", job.pull_request)


def _resumes(job: Job, work: Path) -> bool:
    """Whether a failed build has left its directory, and this one may use it."""
    if not (job.package.resumes and read_progress(work)):
        return False
    if read_reach(work).pull_request != job.pull_request:
        job.tell("starting again, since only one of the two builds is of this pull request")
        return False
    return True


def _resume_point(job: Job, spec: BuildSpec) -> Point | None:
    progress = read_progress(spec.work)
    point = progress and progress.resume
    if point and run_without_prefix(job, pipeline.can_resume, bool, spec.replace(resume=point)):
        job.tell(f"going on from the {point.step} step")
        return point
    why = f"what comes before its {point.step} step has changed" if point else "it left nothing to go on from"
    job.tell(f"starting again, since {why}")
    return None


def _copy_to_extend(transaction: Transaction) -> dict[str, Any]:
    """Copy the install to the stage, and give the copied files that are not as bt installed them.

    What others have added is left out, and is carried over later as in a rebuild.
    """
    old = transaction.directory
    others = not_as_installed(old)
    added = {path for path, facts in others.items() if not facts} if is_built_by_bt(old) else set()
    contents = contents_of(old)
    needed = {str(each) for path in (contents.own + contents.edited if contents else ()) for each in Path(path).parents}
    added |= {str(each) for path in added for each in Path(path).parents} - needed

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if os.path.relpath(f"{folder}/{name}", old) in added]

    shutil.copytree(old, transaction.stage, symlinks=True, dirs_exist_ok=True, ignore=left_out)
    make_writable(transaction.stage)
    return {path: facts for path, facts in others.items() if path not in added}
