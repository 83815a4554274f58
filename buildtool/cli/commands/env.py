import shlex

from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.install.dependencies import load_order
from buildtool.operations.lookup import named_installs
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.store.environment import loaded


def run(asked: Invocation, workspace: Workspace) -> int:
    modules = named_installs(workspace, asked.arguments)
    installs = InstallGraph(workspace.layout)
    environments = [each.environment for each in load_order(modules, installs, {}).values()]
    variables = loaded(environments, workspace.settings.environ)
    aliases = {name: command for each in environments for name, command in each.aliases.items()}
    if asked.json:
        print_json({"modules": modules, "variables": variables, "aliases": aliases})
        return 0
    for word, values in (("export", variables), ("alias", aliases)):
        for name, value in values.items():
            print(f"{word} {name}={shlex.quote(value)};")
    return 0
