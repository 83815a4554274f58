"""Find the log of a package's last build or test."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.operations.lookup import as_name, choose
from buildtool.operations.workspace import Workspace
from buildtool.recipes.names import Candidate
from buildtool.store.installs import list_modules, modules_meant_by
from buildtool.store.layout import OWN


def find_log(workspace: Workspace, name: str | None) -> tuple[str, Path]:
    """The module that a name means, and its last log. Without a name, the newest log of any package."""
    if name is not None:
        logs = _newest_logs(workspace, partial(modules_meant_by, query=as_name(workspace, name)))
        logs = logs or _newest_logs(workspace, list_modules)  # For a near match.
        module = choose(workspace, name, map(Candidate.guessed, logs), "has no log")
    elif logs := _newest_logs(workspace, list_modules):
        module = max(logs, key=lambda each: logs[each].stat().st_mtime)
    else:
        raise UsageError(f"there is no log in {workspace.settings.logs} yet")
    return module, logs[module]


def _newest_logs(workspace: Workspace, modules_in: Callable[[Path], list[str]]) -> dict[str, Path]:
    """The newest log of each package: that of its last run in this prefix, or else the one kept in its install."""
    layout = workspace.layout
    kept = {module: layout.prefix(module) / OWN / "build.log" for module in modules_in(layout.software)}
    logs = {module: path for module, path in kept.items() if path.is_file()}
    for module in modules_in(workspace.settings.logs):
        if runs := sorted((workspace.settings.logs / module).glob("*.log")):
            logs[module] = runs[-1]
    return logs
