from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.operations.lookup import exactly_named
from buildtool.operations.rollback import moves_for, roll_back
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    modules, is_dry = [exactly_named(workspace, name) for name in asked.arguments], "dry-run" in asked.options
    moves = moves_for(workspace.layout, modules) if is_dry else roll_back(workspace, modules, asked.terminal)
    receipts = {module: move.returning.receipt for module, move in moves.items()}
    if asked.json:
        rows = [
            {"module": module, "installed_at": each.installed_at if each else None} for module, each in receipts.items()
        ]
        print_json({"rolled_back": [], "would_roll_back": rows} if is_dry else {"rolled_back": rows})
        return 0
    for module, receipt in receipts.items():
        which = f"of {receipt.installed_at[:16].replace('T', ' ')} UTC" if receipt else "that bt did not make"
        print(f"{'would roll back' if is_dry else 'rolled back'} {module} to the install {which}")
    return 0
