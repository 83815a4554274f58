"""The table of a recipe's steps, and the one loop that takes a package, a component or an extension through them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import Error
from buildtool.build.api import EasyBlock
from buildtool.build.steps import Step, option_parameters
from buildtool.pipeline import finishing, source_steps
from buildtool.pipeline.build_spec import Kind, UnitSpec
from buildtool.pipeline.checks.install import check_install
from buildtool.pipeline.extensions.attempts import PartSteps
from buildtool.pipeline.extensions.step import build_extensions
from buildtool.pipeline.googletest import run_googletest
from buildtool.pipeline.long_shebangs import shorten_shebangs
from buildtool.pipeline.pipeline import Unit
from buildtool.pipeline.rpath_entries import drop_unwanted_entries


def _nothing(unit: Unit) -> None:
    pass


class Row(NamedTuple):
    """What one step is."""

    action: Callable[[Unit], None]
    is_needed: Callable[[Unit], object] = lambda unit: True
    """A step that is not needed, or that `skipsteps` names, is not announced and has no hooks."""
    before: Callable[[Unit], None] = _nothing
    """An action that runs before the step, even if the step is left out. So does `after`, after it."""
    after: Callable[[Unit], None] = _nothing
    first_to_use: tuple[str, ...] = ()
    """The name prefixes of the parameters that no earlier step reads, if `--resume` can go on from this step."""


def run_steps(unit: Unit, steps: Iterable[Step]) -> None:
    for step in steps:
        row = STEPS[step]
        row.before(unit)
        if row.is_needed(unit) and step not in unit.build.recipe["skipsteps"]:
            _run_step(unit, step)
        row.after(unit)


def steps_between(first: Step, last: Step) -> list[Step]:
    """Both are included."""
    order = list(STEPS)
    return order[order.index(first) : order.index(last) + 1]


def parameters_from(step: Step) -> tuple[str, ...]:
    """How the names of the parameters begin that no step before this one reads."""
    return tuple(start for each in steps_between(step, Step.SANITYCHECK) for start in STEPS[each].first_to_use)


def _run_step(unit: Unit, step: Step) -> None:
    pipeline, build = unit.pipeline, unit.build
    hooks, checkpoints = pipeline.spec.site.hooks, pipeline.checkpoints
    is_checkpoint = bool(STEPS[step].first_to_use) and _is_resumable(unit)
    pipeline.announce(step, unit.kind)
    if is_checkpoint and not pipeline.has_written_to_prefix:
        checkpoints.reach(step, build, parameters_from(step))
    try:
        if hook := hooks.get("before_step"):
            hook(step, build)
        STEPS[step].action(unit)
        if hook := hooks.get("after_step"):
            hook(step, build)
    except Error:
        checkpoints.fail(step, build)
        raise
    # A failure takes the prefix with it. Only the install step is run again to make up for that.
    if is_checkpoint and step != Step.INSTALL and pipeline.has_written_to_prefix:
        checkpoints.forget()


def _is_resumable(unit: Unit) -> bool:
    recipe = unit.pipeline.spec.recipe
    return unit.kind == "package" and len(recipe.rounds()) == 1 and not recipe.values.get("components")


def build_components(whole: Unit) -> Path | None:
    """Give the directory in which the last one ended."""
    pipeline = whole.pipeline
    units = [pipeline.start_part(part, pipeline.build_dir) for part in _wanted(whole, "component")]
    for unit in units:  # All are unpacked first, since one may reach into another's sources.
        run_steps(unit, [Step.EXTRACT])
    for unit in units:
        with pipeline.within(unit.kind, unit.build.recipe):
            unit.build.env = pipeline.environment.for_building(pipeline.describe(whole.build))
            _install_part(unit)
    return units[-1].build.cwd if units else None


def _build_extensions(whole: Unit) -> None:
    build_extensions(whole, PartSteps(lambda unit: run_steps(unit, UNPACKING), _install_part))


def _install_part(unit: Unit) -> None:
    source_steps.enter_start_dir(unit.build, of_component=unit.kind == "component")
    if unit.kind == "component":  # Its patches are for its start directory, and earlier components do not see them.
        run_steps(unit, [Step.PATCH])
    run_steps(unit, (*MAKING, Step.POSTPROC))


def _wanted(whole: Unit, kind: Kind) -> list[UnitSpec]:
    return [part for part in whole.pipeline.spec.parts if part.kind == kind and part.wanted]


def _has_easyblock_test(unit: Unit) -> bool:
    recipe = unit.build.recipe
    return bool(recipe["runtest"] or recipe.values.get("test_cmd") or unit.block.tests_by_default)


def _test(unit: Unit) -> None:
    if _has_easyblock_test(unit):
        unit.block.test(unit.build)
    if options := unit.build["googletest"]:
        run_googletest(unit.build, options)


def _clear_prefix(unit: Unit) -> None:
    unit.pipeline.free_prefix()
    prefix = unit.pipeline.spec.prefix
    is_first = unit.kind == "package" and unit.round == 0
    if is_first and unit.build.recipe["dontcreateinstalldir"] and not (os.listdir(prefix) or prefix.is_symlink()):
        prefix.rmdir()


def _complete_prefix(unit: Unit) -> None:
    spec = unit.pipeline.spec
    spec.prefix.mkdir(exist_ok=True)
    if unit.build.recipe.name == spec.recipe.name and unit.kind != "extension":
        finishing.link_library_directories(spec.prefix)


def _mend_prefix(unit: Unit) -> None:
    build, pipeline = unit.build, unit.pipeline
    finishing.fix_shebangs(replace(build, prefix=build.destination, destdir=""), pipeline.environment.host_python)
    if not build.destdir:
        finishing.link_library_directories(pipeline.spec.prefix)
    if unit.kind == "package":
        shorten_shebangs(build, lambda: pipeline.environment.for_checking(pipeline.describe(build))["PATH"])
        if build["check_readelf_rpath"] is not False:
            drop_unwanted_entries(pipeline.spec.prefix, pipeline.spec.work)


STEPS: dict[Step, Row] = {
    Step.EXTRACT: Row(
        lambda unit: source_steps.extract(unit.build, unit.block),
        is_needed=lambda unit: unit.build.recipe.sources,
    ),
    Step.PATCH: Row(
        lambda unit: source_steps.apply_patches(unit.build),
        is_needed=lambda unit: any(not patch.after_install for patch in unit.build.recipe.patches),
    ),
    Step.CONFIGURE: Row(
        lambda unit: unit.block.configure(unit.build),
        is_needed=lambda unit: type(unit.block).configure is not EasyBlock.configure,
        first_to_use=(*option_parameters(Step.CONFIGURE), "configure_", "prefix_opt"),
    ),
    Step.BUILD: Row(
        lambda unit: unit.block.compile(unit.build),
        is_needed=lambda unit: type(unit.block).compile is not EasyBlock.compile,
        first_to_use=(*option_parameters(Step.BUILD), "build_cmd", "buildcmd"),
    ),
    Step.TEST: Row(
        _test,
        is_needed=lambda unit: _has_easyblock_test(unit) or unit.build.recipe["googletest"],
        first_to_use=(*option_parameters(Step.TEST), "runtest", "test_cmd", "googletest"),
    ),
    Step.INSTALL: Row(
        lambda unit: unit.block.install(unit.build),
        before=_clear_prefix,
        after=_complete_prefix,
        # A build that fails later goes on from here, so this has the parameters of the later steps too.
        first_to_use=(
            *(*option_parameters(Step.INSTALL), "install_cmd", "files_to_copy", "exts_", "postinstall", "fix_"),
            *("sanity_", "enhance_sanity_check", "modextra", "modaliases", "tests"),
        ),
    ),
    Step.EXTENSIONS: Row(_build_extensions, is_needed=lambda unit: _wanted(unit, "extension")),
    Step.POSTPROC: Row(
        lambda unit: finishing.postprocess(unit.build),
        is_needed=lambda unit: finishing.has_postprocessing(unit.build),
        after=_mend_prefix,
    ),
    Step.SANITYCHECK: Row(lambda unit: check_install(unit.pipeline, unit.environment, unit.build)),
}
"""The steps of a recipe, in their order."""
UNPACKING = steps_between(Step.EXTRACT, Step.PATCH)
MAKING = steps_between(Step.CONFIGURE, Step.INSTALL)
