from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json
from buildtool.operations.cache import cache_directories, push_installs
from buildtool.operations.lookup import named_installs
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    cache, modules = (
        cache_directories(workspace, asked.options.get("to"))[0],
        named_installs(workspace, asked.arguments),
    )
    verdicts = push_installs(workspace, modules, cache, asked.terminal, force="rebuild" in asked.options)
    if asked.json:
        print_json({"cache": cache, "packages": verdicts})
    else:
        print_columns((f"{verdict:7}", module) for module, verdict in verdicts.items())
    return 0
