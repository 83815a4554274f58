"""`--from-pr`: take recipes, and easyblocks if asked, from a pull request."""

import glob
import re

from buildtool.base.errors import UsageError
from buildtool.base.wording import counted
from buildtool.cli.context import Context
from buildtool.cli.output import say
from buildtool.forge.client import Repository
from buildtool.forge.snapshot import Snapshot, take_snapshot
from buildtool.forge.target import find_target
from buildtool.recipes.names import Candidate, best_match
from buildtool.reports.logscan import printable
from buildtool.reports.record import Tested


def pr_number(text: str) -> int:
    if not re.fullmatch("#?[1-9][0-9]{0,8}", text):
        raise UsageError(f"'{text}' is not the number of a pull request")
    return int(text.lstrip("#"))


def recipes_from_pr(context: Context) -> list[str]:
    """Also puts the pull request's files on the search path, so it comes before the first recipe is read."""
    of_recipes, of_easyblocks = context.options.get("from-pr"), context.options.get("include-easyblocks-from-pr")
    if of_recipes is None and not of_easyblocks:
        raise UsageError("--include-easyblocks-from-pr needs the number of a pull request, or --from-pr")
    recipes_number = None if of_recipes is None else pr_number(of_recipes)
    blocks_number = pr_number(of_easyblocks) if of_easyblocks else None if of_easyblocks is None else recipes_number
    target = find_target(context.forge)
    snapshots = {number: _snapshot(context, target, number) for number in {recipes_number, blocks_number} if number}
    settings = context.settings
    if blocks_number:
        files = [glob.escape(str(path)) for path in snapshots[blocks_number].easyblocks]
        context.settings = settings = settings.replace(include_easyblocks=(*settings.include_easyblocks, *files))
    if not recipes_number:
        return context.arguments
    pull, collection, recipes, easyblocks = snapshots[recipes_number]
    if not recipes:
        raise UsageError(f"pull request {pull.number} of {target.name} adds or changes no recipe")
    if easyblocks and blocks_number != recipes_number:
        say(
            f"Its {counted(len(easyblocks), 'easyblock file')} will not be loaded without --include-easyblocks-from-pr."
        )
    context.settings = settings.replace(robot_paths=(*settings.robot_paths, collection))
    context.tested = Tested(
        settings.github_api_url, target.name, pull.number, pull.head_commit, pull.author, len(recipes)
    )
    return [_chosen(query, snapshots[recipes_number]) for query in context.arguments] or list(map(str, recipes))


def _snapshot(context: Context, target: Repository, number: int) -> Snapshot:
    snapshot = take_snapshot(context.forge, target, number, context.scratch())
    pull = snapshot.pull
    state = "open" if pull.is_open else "merged" if pull.merge_commit else "closed"
    say(printable(f"Pull request {number} of {target.name} ({state}), by {pull.author}, at commit {pull.head_commit}"))
    return snapshot


def _chosen(query: str, snapshot: Snapshot) -> str:
    """Names beside --from-pr choose among its recipes."""
    candidates = {Candidate.guessed(re.sub(r"-(?=\d)", "/", path.stem, count=1)): path for path in snapshot.recipes}
    if match := best_match(query, candidates):
        return str(candidates[match])
    names = ", ".join(path.name for path in snapshot.recipes)
    raise UsageError(f"pull request {snapshot.pull.number} has no recipe that matches '{query}'; it has {names}")
