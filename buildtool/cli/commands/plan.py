from collections import Counter

from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json
from buildtool.cli.planning import make_plan, refuse
from buildtool.plan.plan import Package
from buildtool.reports.wording import counted


def run(context: Context) -> int:
    plan = make_plan(context, context.recipes())
    packages = [each for each in plan.packages.values() if "missing" not in context.options or each.action != "none"]
    if context.json:
        print_json({"packages": [_as_json(package) for package in packages]})
    else:
        print_columns((each.state, each.module, _intention(each), str(each.path or "")) for each in packages)
        actions = Counter(package.action for package in plan.packages.values())
        print(f"{actions['build']} of {counted(len(plan.packages), 'package')} to build", flush=True)
    refuse(plan.problems, "it cannot be built")
    return 0


def _intention(package: Package) -> str:
    changed = f" ({', '.join(package.changes)} changed)" if package.changes else ""
    if package.action == "build":
        return ("rebuild" if package.install else "build") + changed
    if package.action == "republish":
        return "write its module file"
    return "not needed" if package.state == "missing" else f"keep{changed}"


def _as_json(package: Package) -> dict[str, object]:
    return {
        "module": package.module,
        "file": package.path and package.path.name,
        "path": package.path,
        "state": package.state,
        "action": package.action,
        "dependencies": package.dependencies,
        "builddependencies": package.builddependencies,
        "problems": [problem._asdict() for problem in package.problems],
    }
