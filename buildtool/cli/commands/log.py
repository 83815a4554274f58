import shutil
import sys

from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.operations.logs import find_log
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    module, path = find_log(workspace, next(iter(asked.arguments), None))
    if asked.json:
        print_json({"module": module, "path": path})
    elif "path" in asked.options:
        print(path)
    else:
        with open(path, "rb") as log:
            shutil.copyfileobj(log, sys.stdout.buffer)
    return 0
