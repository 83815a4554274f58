from buildtool.base.wording import counted
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.cli.requests import install_request
from buildtool.operations.checksums import write_checksums
from buildtool.operations.stages import read_stage
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    results = []
    for recipe in read_stage(workspace, install_request(asked), asked.terminal).recipes:
        written = write_checksums(workspace, recipe, asked.terminal, force="rebuild" in asked.options)
        results.append({"file": recipe.path, "written": written})
        if not asked.json:
            print(
                f"{recipe.path}: " + (f"wrote {counted(len(written), 'checksum')}" if written else "nothing to write")
            )
    if asked.json:
        print_json({"recipes": results})
    return 0
