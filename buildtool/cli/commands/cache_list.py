from buildtool.base.wording import size
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json
from buildtool.operations.cache import cache_directories, list_entries
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    rows = []
    for path, entry in list_entries(cache_directories(workspace, asked.options.get("to")), asked.terminal):
        receipt = entry.receipt
        facts = {"module": receipt.module, "os": receipt.os, "cpu_target": receipt.cpu_target, "size": size(entry.size)}
        rows.append(
            {**facts, "built_at": (receipt.built_at or receipt.installed_at)[:19] + "+00:00", "entry": str(path)}
        )
    if asked.json:
        print_json({"entries": rows})
    else:
        print_columns(list(row.values())[:-1] for row in rows)
    return 0
