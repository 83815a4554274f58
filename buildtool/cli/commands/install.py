from buildtool.cli.context import Context
from buildtool.cli.output import print_json
from buildtool.cli.planning import make_plan, mention_outdated, refuse
from buildtool.cli.table import REPORTING


def run(context: Context) -> int:
    reporting = None
    if context.options.keys() & REPORTING:
        from buildtool.cli.reporting import Reporting

        reporting = Reporting(context)
    plan = make_plan(context, context.recipes(), report=bool(reporting))
    refuse(plan.problems, "nothing was built")
    mention_outdated(plan)
    if any(package.action != "none" for package in plan.packages.values()):
        from buildtool.cli.running import carry_out

        record = carry_out(context, plan, "install")
        return reporting.deliver(record) if reporting else record.status
    named = [package for package in plan.packages.values() if package.named and package.path]
    if context.json:
        entries = [
            {
                "file": each.path and each.path.name,
                "named": True,
                "outcome": {"module": each.module, "result": "present"},
            }
            for each in named
        ]
        print_json({"goal": "install", "entries": entries})
    else:
        print("\n".join(f"{package.module} is already installed" for package in named))
    return 0
