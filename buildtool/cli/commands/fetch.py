from buildtool.cli.carrying_out import carry_out
from buildtool.cli.context import Context
from buildtool.cli.planning import refuse, stages_of

_STOPPING = ("cycle", "dependency", "recipe", "checksum", "patch")
"""The other problems concern the node that builds, which need not be this one."""


def run(context: Context) -> int:
    context.options["rebuild"] = "implied"  # Whoever names an installed package wants its sources, too.
    plans = [(stage.context, stage.plan()) for stage in stages_of(context)]
    refuse([each for _, plan in plans for each in plan.problems if each.kind in _STOPPING], "nothing was fetched")
    return max([carry_out(own, plan, "fetch").status for own, plan in plans])
