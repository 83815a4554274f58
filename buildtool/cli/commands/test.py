from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation
from buildtool.cli.display.summary import print_summary
from buildtool.cli.output import say
from buildtool.cli.requests import install_request, reporting_for
from buildtool.operations.needs import who_needs
from buildtool.operations.testing import check_installs, check_named
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph


def run(asked: Invocation, workspace: Workspace) -> int:
    options, untested = asked.options, dict[str, str]()
    is_named = bool(asked.arguments) or "from-pr" in options
    if [is_named, "all" in options, "needs" in options].count(True) != 1:
        raise UsageError("usage: bt test RECIPE..., bt test --all, or bt test --needs NAME")
    reporting = reporting_for(asked, workspace)
    if is_named:
        record = check_named(workspace, install_request(asked), asked.terminal)
    else:
        installs = InstallGraph(workspace.layout)
        modules = who_needs(workspace, installs, options["needs"]) if "needs" in options else installs.all
        record, untested = check_installs(workspace, [installs.all[each] for each in modules], asked.terminal)
    if record.entries or asked.json:
        print_summary(asked, workspace, record)
    else:
        say("there is nothing to test")
    for module, why in untested.items():
        say(f"{module} was not tested: {why}")
    return reporting.deliver(record) or (UsageError.status if untested else 0)
