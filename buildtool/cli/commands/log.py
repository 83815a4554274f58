import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.lookup import as_name, choose
from buildtool.cli.output import print_json
from buildtool.recipes.names import Candidate
from buildtool.store.installs import list_modules, modules_meant_by
from buildtool.store.layout import OWN


def run(context: Context) -> int:
    if context.arguments:
        query = context.arguments[0]
        logs = _newest_logs(context, partial(modules_meant_by, query=as_name(context, query)))
        logs = logs or _newest_logs(context, list_modules)  # For a near match.
        module = choose(context, query, map(Candidate.guessed, logs), "has no log")
    elif logs := _newest_logs(context, list_modules):
        module = max(logs, key=lambda each: logs[each].stat().st_mtime)
    else:
        raise UsageError(f"there is no log in {context.settings.logs} yet")
    if context.json:
        print_json({"module": module, "path": logs[module]})
    elif "path" in context.options:
        print(logs[module])
    else:
        with open(logs[module], "rb") as log:
            shutil.copyfileobj(log, sys.stdout.buffer)
    return 0


def _newest_logs(context: Context, modules_in: Callable[[Path], list[str]]) -> dict[str, Path]:
    """That of this prefix's last run for each package, or else the one that came with the install."""
    kept = {module: context.layout.prefix(module) / OWN / "build.log" for module in modules_in(context.layout.software)}
    logs = {module: path for module, path in kept.items() if path.is_file()}
    for module in modules_in(context.settings.logs):
        if runs := sorted((context.settings.logs / module).glob("*.log")):
            logs[module] = runs[-1]
    return logs
