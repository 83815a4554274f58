"""Unpack an entry of a binary cache into the prefix, and check it."""

from buildtool.build.steps import Step
from buildtool.pipeline.build_spec import BuildSpec, Built, Channels
from buildtool.pipeline.pipeline import Pipeline, Unit
from buildtool.pipeline.steps import run_steps
from buildtool.sources.unpack import unpack


def restore(spec: BuildSpec, channels: Channels) -> Built:
    assert spec.archive
    path, built = spec.archive
    pipeline = Pipeline(spec, channels)
    pipeline.announce(Step.RESTORE)
    pipeline.free_prefix()
    unpack(path, "the archive", spec.prefix)
    build = pipeline.start_checking(spec.work / "build", {"PATH": ""})
    run_steps(Unit(pipeline, "package", pipeline.block, build, environment=built.environment), [Step.SANITYCHECK])
    return built
