"""The files of a pull request at one commit, laid over those of its target branch."""

from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.forge.client import Forge, PullRequest, Repository
from buildtool.forge.git.mirror import Mirror, Tree, open_mirror
from buildtool.forge.target import EASYBLOCKS, recipes_folder

_TRIES = 3


class Snapshot(NamedTuple):
    pull: PullRequest
    collection: Path
    recipes: list[Path]
    easyblocks: list[Path]


def take_snapshot(forge: Forge, target: Repository, number: int, into: Path) -> Snapshot:
    # The list of files is not tied to a commit, so the head must be the same on both sides of it.
    for _ in range(_TRIES):
        before = forge.pull_request(target.name, number)
        written, removed = forge.changed_files(target.name, number)
        if (pull := forge.pull_request(target.name, number)).head_commit == before.head_commit:
            break
    else:
        raise ExternalError(f"pull request {number} keeps getting new commits; try again in a moment")
    with open_mirror(target.clone_url, forge.api.token) as mirror:
        if (commit := mirror.fetch(f"refs/pull/{number}/head")) != pull.head_commit:
            commit = mirror.fetch(pull.head_commit)
        head = mirror.tree(commit)
        if links := [
            path
            for path in written
            if path in head and not head[path].is_file and path.endswith((".eb", ".patch", ".py"))
        ]:
            raise UsageError(f"{links[0]} in pull request {number} is a link, not a file")
        own = {path: head[path] for path in written if path in head}
        tree = {path: blob for path, blob in {**head, **_base(mirror, pull)}.items() if path not in removed} | own
        top = recipes_folder(tree)
        mirror.export({path: blob for path, blob in tree.items() if path.startswith(top) or path in own}, into)
    recipes = [path for path in own if path.endswith(".eb") and "__archive__" not in path]
    easyblocks = [
        path for path in own if path.endswith(".py") and f"/{EASYBLOCKS}" in f"/{path}" and not path.startswith("test")
    ]
    return Snapshot(pull, into / top, [into / path for path in recipes], [into / path for path in easyblocks])


def _base(mirror: Mirror, pull: PullRequest) -> Tree:
    """The target branch's files. For a merged pull request they are those of its time: they may have moved since."""
    if not pull.is_open and not pull.merge_commit:
        return {}
    return mirror.tree(mirror.fetch(pull.merge_commit or f"refs/heads/{pull.base_branch}"))
