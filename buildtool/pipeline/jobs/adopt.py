"""Describe and check what is in a prefix, whoever put it there."""

from buildtool.build.steps import Step
from buildtool.pipeline.build_spec import BuildSpec, Built, Channels
from buildtool.pipeline.pipeline import Pipeline, Unit
from buildtool.pipeline.steps import run_steps
from buildtool.toolchains.cpu_target import cpu_target
from buildtool.toolchains.flags import cpu_flags


def adopt(spec: BuildSpec, channels: Channels) -> Built:
    return describe_and_check(Pipeline(spec, channels).start_package(spec.recipe))


def describe_and_check(package: Unit) -> Built:
    package.environment = package.pipeline.describe(package.build)
    run_steps(package, [Step.SANITYCHECK])
    spec = package.pipeline.spec
    return Built(package.environment, cpu_target(cpu_flags(spec.recipe, spec.site.optarch)))
