"""Check a package that is installed."""

from buildtool.build.steps import Step
from buildtool.pipeline.build_environment import NOTHING_LOADED
from buildtool.pipeline.build_spec import BuildSpec, Channels
from buildtool.pipeline.checks.install import check_install
from buildtool.pipeline.pipeline import Pipeline


def test(spec: BuildSpec, channels: Channels) -> None:
    """The package is among those that the spec loads. Neither `skipsteps` nor hooks apply."""
    pipeline = Pipeline(spec, channels)
    pipeline.announce(Step.SANITYCHECK)
    check_install(pipeline, NOTHING_LOADED)
