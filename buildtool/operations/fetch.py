"""Get the sources of recipes and of all that they need, for a later build without a network."""

from collections.abc import Iterator, Sequence

from buildtool.operations.observer import Observer
from buildtool.operations.planning import plan, refuse
from buildtool.operations.running import execute
from buildtool.operations.stages import Stage
from buildtool.reports.record import Record

_STOPPING = ("cycle", "dependency", "recipe", "checksum", "patch")
"""The kinds of problem that stop a fetch. The others concern the build node, which need not be this one."""


def fetch(stages: Sequence[Stage], observer: Observer) -> Iterator[Record]:
    """Fetch the sources, and yield a record for each stage. A named package is fetched even if it is installed."""
    plans = [plan(stage._replace(request=stage.request.replace(rebuild=True))) for stage in stages]
    refuse([each for planned in plans for each in planned.problems if each.kind in _STOPPING], "nothing was fetched")
    for stage, planned in zip(stages, plans, strict=True):
        yield execute(stage, planned, "fetch", observer)
