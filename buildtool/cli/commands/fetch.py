from buildtool.cli.context import Context
from buildtool.cli.planning import make_plan, refuse
from buildtool.cli.running import carry_out

_STOPPING = ("cycle", "dependency", "recipe", "checksum", "patch")
"""The other problems concern the node that builds, which need not be this one."""


def run(context: Context) -> int:
    context.options["rebuild"] = "implied"  # Whoever names an installed package wants its sources, too.
    plan = make_plan(context, context.recipes())
    refuse([problem for problem in plan.problems if problem.kind in _STOPPING], "nothing was fetched")
    return carry_out(context, plan, "fetch").status
