from buildtool.base.wording import counted
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json
from buildtool.cli.requests import stages_of
from buildtool.node.host import HostPackage
from buildtool.operations.planning import plan, refuse
from buildtool.operations.workspace import Workspace
from buildtool.plan.decision import Adopt, BuildWhole, Extend, Republish, UseHost
from buildtool.plan.plan import Package, in_words


def run(asked: Invocation, workspace: Workspace) -> int:
    plans = [plan(stage) for stage in stages_of(asked, workspace)]
    everything: dict[str, Package] = {}
    for package in (package for each in plans for package in each.packages.values()):
        if package.module not in everything or everything[package.module].action == "none":
            everything[package.module] = package
    packages = [each for each in everything.values() if "missing" not in asked.options or each.action != "none"]
    if asked.options.keys() & {"graph", "why"}:
        from buildtool.cli.display.graphs import print_graph, print_why

        (print_why if "why" in asked.options else print_graph)(asked, everything)
        return 0
    if asked.json:
        print_json({"packages": [_as_json(package) for package in packages]})
    else:
        print_columns((each.state, each.module, _intention(each), str(each.path or "")) for each in packages)
        to_build = sum(package.action == "build" for package in packages)
        print(f"{to_build} of {counted(len(everything), 'package')} to build", flush=True)
    refuse([problem for each in plans for problem in each.problems], "it cannot be built")
    return 0


def _intention(package: Package) -> str:
    changed = f" ({in_words(package.changes)})" if package.changes else ""
    match package.decision:
        case UseHost(found=HostPackage(version=version)):
            return f"use the host's {version}"
        case UseHost():
            return "not on the host" if package.problems else "not needed"
        case Republish() | Adopt():
            return "write its module file"
        case Extend():
            return "add extensions"
        case BuildWhole():
            return ("rebuild" if package.install else "build") + changed
    return "not needed" if package.state == "missing" else f"keep{changed}"


def _as_json(package: Package) -> dict[str, object]:
    return {
        "module": package.module,
        "module_path": package.placement.path if package.placement else package.module,
        "file": package.path and package.path.name,
        "path": package.path,
        "state": package.state,
        "action": package.action,
        "outdated": in_words(package.changes),
        "host_version": package.host and package.host.version,
        "dependencies": package.dependencies,
        "builddependencies": package.builddependencies,
        "problems": [problem.as_json() for problem in package.problems],
    }
