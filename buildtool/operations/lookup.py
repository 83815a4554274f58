"""Find the installs that the names on a command line refer to."""

import os
from collections.abc import Iterable
from pathlib import Path

from buildtool.base.errors import UsageError, did_you_mean
from buildtool.operations.workspace import Workspace
from buildtool.recipes.names import Candidate, best_match, package_of
from buildtool.store.installs import candidates, list_installs, modules_meant_by


def choose(workspace: Workspace, query: str, known: Iterable[Candidate], lack: str, advice: str = "") -> str:
    """The module among the known ones that a name, or the path of a recipe, means."""
    known, wanted = list(known), as_name(workspace, query)
    if match := best_match(wanted, known):
        return match.module
    names = [each.module if "/" in wanted else package_of(each.module) for each in known]
    hint = did_you_mean(wanted, names, otherwise=advice or f"install it with: bt install {query}")
    raise UsageError(f"{wanted} {lack}; {hint}")


def named_installs(workspace: Workspace, names: Iterable[str]) -> list[str]:
    """The newest installed match for each name, or all installs if there are no names."""

    def chosen(query: str) -> str:
        if match := best_match(wanted := as_name(workspace, query), candidates(workspace.layout, wanted)):
            return match.module
        others = (Candidate.guessed(each.module) for each in list_installs(workspace.layout))
        return choose(workspace, query, others, f"is not installed in {workspace.layout.root}")

    return list(dict.fromkeys(map(chosen, names))) or [each.module for each in list_installs(workspace.layout)]


def exactly_named(workspace: Workspace, query: str) -> str:
    """The one install that a name means, for commands that change it. An ambiguous name is an error."""
    layout, wanted = workspace.layout, as_name(workspace, query)
    installed = [each.module for each in list_installs(layout, modules_meant_by(layout.software, wanted))]
    word = wanted.lower().removesuffix(".eb").replace("/", "-")
    fitting = [each for each in installed if word in (each.lower().replace("/", "-"), each.lower().partition("/")[0])]
    if not fitting:
        hint = did_you_mean(wanted, (each.module for each in list_installs(layout)), otherwise="see 'bt list'")
        raise UsageError(f"{wanted} is not installed in {layout.root}; {hint}")
    if len(fitting) > 1 and wanted not in fitting:
        raise UsageError(f"'{query}' may mean {' or '.join(fitting)}; name one")
    return wanted if wanted in fitting else fitting[0]


def as_name(workspace: Workspace, query: str) -> str:
    """The module of the recipe if `query` is a recipe's path, or else `query` itself."""
    return workspace.catalog.read(Path(query)).module if query.endswith(".eb") and os.path.isfile(query) else query
