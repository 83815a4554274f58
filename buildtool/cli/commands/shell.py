from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.operations.shell import find_scene, open_shell
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    scene = find_scene(workspace, next(iter(asked.arguments), None))
    if not asked.json:
        return open_shell(workspace, scene, asked.terminal)
    print_json({"module": scene.module, "step": scene.step, "directory": scene.directory, "variables": scene.variables})
    return 0
