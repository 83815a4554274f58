from buildtool.base.errors import UsageError
from buildtool.base.wording import size
from buildtool.binary_cache.entries import CacheEntry
from buildtool.cli.commands.cache_push import directories
from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json, say


def run(context: Context) -> int:
    rows = []
    for path in (path for cache in directories(context) for path in sorted(cache.glob("*/*/*.json"))):
        try:
            entry = CacheEntry.read(path)
        except UsageError as error:
            say(str(error))
            continue
        receipt = entry.receipt
        facts = {"module": receipt.module, "os": receipt.os, "cpu_target": receipt.cpu_target, "size": size(entry.size)}
        rows.append({**facts, "built_at": receipt.installed_at, "entry": str(path)})
    if context.json:
        print_json({"entries": rows})
    else:
        print_columns(list(row.values())[:-1] for row in rows)
    return 0
