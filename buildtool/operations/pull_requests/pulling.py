"""`--from-pr`: take recipes, and easyblocks if asked, from a pull request."""

import glob
import re

from buildtool.base.errors import UsageError
from buildtool.base.wording import counted
from buildtool.forge.client import Repository
from buildtool.forge.snapshot import Snapshot, take_snapshot
from buildtool.forge.target import find_target
from buildtool.operations.observer import Observer
from buildtool.operations.request import InstallRequest
from buildtool.operations.workspace import Workspace
from buildtool.recipes.names import Candidate, best_match
from buildtool.reports.logscan import printable
from buildtool.reports.record import Tested


def pr_number(text: str) -> int:
    if not re.fullmatch("#?[1-9][0-9]{0,8}", text):
        raise UsageError(f"'{text}' is not the number of a pull request")
    return int(text.lstrip("#"))


def pull(workspace: Workspace, request: InstallRequest, observer: Observer) -> tuple[Workspace, InstallRequest]:
    """A workspace with the pull request's files on its search path, and a request that names its recipes."""
    of_recipes = None if request.from_pr is None else pr_number(request.from_pr)
    of_easyblocks = _number_for_easyblocks(request.include_easyblocks_from_pr, of_recipes)
    target = find_target(workspace.forge(observer))
    snapshots = {each: _snapshot(workspace, target, each, observer) for each in {of_recipes, of_easyblocks} if each}
    settings, plain = workspace.settings, request.replace(from_pr=None, include_easyblocks_from_pr=None)
    if of_easyblocks:
        observer.say(f"The easyblocks of pull request {of_easyblocks} are trusted: they run as you, unconfined.")
        files = [glob.escape(str(path)) for path in snapshots[of_easyblocks].easyblocks]
        settings = settings.replace(include_easyblocks=(*settings.include_easyblocks, *files))
    if not of_recipes:
        return workspace.replace(settings=settings, question=""), plain
    head, collection, recipes, easyblocks, sparse = snapshot = snapshots[of_recipes]
    if not recipes:
        raise UsageError(f"pull request {head.number} of {target.name} adds or changes no recipe")
    if easyblocks and of_easyblocks != of_recipes:
        observer.say(
            f"Its {counted(len(easyblocks), 'easyblock file')} will not be loaded without --include-easyblocks-from-pr."
        )
    settings = settings.replace(robot_paths=(*settings.robot_paths, collection))
    settings = settings.replace(pull_request=f"{target.name}#{head.number}")
    tested = Tested(settings.github_api_url, target.name, head.number, head.head_commit, head.author, len(recipes))
    paths = tuple(_chosen(name, snapshot) for name in request.recipes) or tuple(map(str, recipes))
    return workspace.replace(settings=settings, question="", tested=tested, sparse=sparse), plain.replace(recipes=paths)


def _number_for_easyblocks(asked: str | None, of_recipes: int | None) -> int | None:
    if asked == "" and not of_recipes:
        raise UsageError("--include-easyblocks-from-pr needs the number of a pull request, or --from-pr")
    if asked is None:
        return None
    return pr_number(asked) if asked else of_recipes


def _snapshot(workspace: Workspace, target: Repository, number: int, observer: Observer) -> Snapshot:
    for_jobs = workspace.scratch_home is not None  # A job plans anew, and finds only what is on disk.
    forge = workspace.forge(observer)
    snapshot = take_snapshot(forge, target, number, workspace.scratch(), workspace.cleanup, whole=for_jobs)
    head = snapshot.pull
    state = "open" if head.is_open else "merged" if head.merge_commit else "closed"
    observer.say(
        printable(f"Pull request {number} of {target.name} ({state}), by {head.author}, at commit {head.head_commit}")
    )
    return snapshot


def _chosen(query: str, snapshot: Snapshot) -> str:
    """The path of the pull request's recipe that a name given with --from-pr selects."""
    candidates = {Candidate.guessed(re.sub(r"-(?=\d)", "/", path.stem, count=1)): path for path in snapshot.recipes}
    if match := best_match(query, candidates):
        return str(candidates[match])
    names = ", ".join(path.name for path in snapshot.recipes)
    raise UsageError(f"pull request {snapshot.pull.number} has no recipe that matches '{query}'; it has {names}")
