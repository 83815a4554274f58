"""Build a package: from its sources, from where an earlier build failed, or only the extensions that it lacks."""

from pathlib import Path

from buildtool.base.files import remove_tree
from buildtool.build.steps import Step
from buildtool.pipeline import source_steps
from buildtool.pipeline.build_directory import Point
from buildtool.pipeline.build_environment import BuildEnvironment
from buildtool.pipeline.build_spec import BuildSpec, Built, Channels
from buildtool.pipeline.checkpoints import Checkpoints
from buildtool.pipeline.jobs.adopt import describe_and_check
from buildtool.pipeline.pipeline import Pipeline, Unit
from buildtool.pipeline.steps import MAKING, UNPACKING, build_components, parameters_from, run_steps, steps_between
from buildtool.recipes.recipe import Recipe

_BEFORE_INSTALL = ("preconfigopts", "configopts", "prebuildopts", "buildopts", "pretestopts", "testopts", "sources")


def build(spec: BuildSpec, channels: Channels) -> Built:
    pipeline = Pipeline(spec, channels)
    if _touches_prefix_early(spec.recipe):
        pipeline.free_prefix()
    unit = _go_on_from(pipeline, spec.resume) if spec.resume else _build_rounds(pipeline)
    run_steps(unit, steps_between(Step.EXTENSIONS, Step.POSTPROC))
    return describe_and_check(unit)


def extend(spec: BuildSpec, channels: Channels) -> Built:
    """The new tree starts as a copy of the install."""
    pipeline = Pipeline(spec, channels)
    pipeline.free_prefix()
    unit = pipeline.start_package(spec.recipe)
    run_steps(unit, [Step.EXTENSIONS])
    return describe_and_check(unit)


def can_resume(spec: BuildSpec, channels: Channels) -> bool:
    """Whether the steps before the spec's point would be made from the same as they were."""
    point = spec.resume
    assert point
    return point.inputs == Checkpoints(spec, BuildEnvironment(spec)).inputs_without(parameters_from(Step(point.step)))


def _build_rounds(pipeline: Pipeline) -> Unit:
    """Give the last round."""
    for number, recipe in enumerate(pipeline.spec.recipe.rounds()):
        if number and pipeline.build_dir != pipeline.spec.prefix:
            remove_tree(pipeline.build_dir)
        unit = pipeline.start_package(recipe, number)
        if not number and unit.build["build_info_msg"]:
            unit.build.tell(unit.build["build_info_msg"])
        run_steps(unit, UNPACKING)
        ended_in = build_components(unit) if unit.block.builds_components(unit.build) else None
        source_steps.enter_start_dir(unit.build)
        unit.build.cwd = ended_in or unit.build.cwd
        run_steps(unit, MAKING)
    return unit


def _go_on_from(pipeline: Pipeline, point: Point) -> Unit:
    unit = pipeline.start_package(pipeline.spec.recipe.rounds()[0])
    unit.build.cwd, unit.build.source_dir = Path(point.cwd), Path(point.source_dir)
    unit.build.env |= point.env
    run_steps(unit, steps_between(Step(point.step), Step.INSTALL))
    return unit


def _touches_prefix_early(recipe: Recipe) -> bool:
    """Whether the recipe's text suggests that it uses the prefix before the install step."""
    own = [name for name in recipe.values if "cmd" in name and "install" not in name]
    texts = (str(recipe.values.get(name)) for name in (*_BEFORE_INSTALL, *own, "components"))
    early = recipe["buildininstalldir"] or Step.INSTALL in recipe["skipsteps"]
    return early or any("install" in text or "EBROOT" + recipe.name.upper() in text for text in texts)
