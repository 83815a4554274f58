"""Open, update and preview pull requests."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.forge.client import Forge, PullRequest, Repository
from buildtool.forge.comparison import differences
from buildtool.forge.contribution import PATCH_SUFFIXES, Contribution, gather
from buildtool.forge.git import checkout
from buildtool.forge.git.mirror import Mirror, Tree, open_mirror
from buildtool.forge.proposal import Proposer
from buildtool.forge.target import find_target, recipes_folder, target_name
from buildtool.operations.observer import Observer
from buildtool.operations.stages import locate
from buildtool.operations.workspace import Workspace
from buildtool.recipes.extensions import patches_of
from buildtool.recipes.search_path import folders


class Wording(NamedTuple):
    """The texts that the user gives for a pull request. For an empty one, bt chooses."""

    title: str = ""
    description: str = ""
    commit_message: str = ""
    branch: str = ""


class Opened(NamedTuple):
    pull: PullRequest
    title: str
    files: list[str]
    is_new: bool


class Preview(NamedTuple):
    title: str
    body: str
    files: list[tuple[str, Path | None, str]]
    """Each file's path, the nearest one that exists, and how the two differ."""


def open_pull_request(workspace: Workspace, names: Sequence[str], wording: Wording, observer: Observer) -> Opened:
    """Open a pull request with the named files or, without names, the recipes that the checkout has changed."""
    forge, named = workspace.forge(observer), _named_files(workspace, names, observer)
    target = _writable_target(forge)
    paths = named or _changed_files(workspace, target, workspace.settings.pr_target_branch or target.default_branch)
    with open_mirror(target.clone_url, forge.api.token) as mirror:
        branch, base = _base_of(workspace, mirror, target)
        contribution, _ = _contribution_to(workspace, mirror, mirror.tree(base), paths, named=bool(named))
        _report_findings(contribution, observer)
        title = wording.title or contribution.title
        pull, is_new = Proposer(forge, mirror, target).open(
            contribution,
            branch,
            base,
            title=title,
            body=contribution.body(wording.description),
            message=wording.commit_message or title,
            branch=wording.branch,
        )
    return Opened(pull, title, list(contribution.files), is_new)


def update_pull_request(
    workspace: Workspace, number: int, names: Sequence[str], wording: Wording, observer: Observer
) -> tuple[PullRequest, str]:
    """Push files to a pull request. Returns the pull request and the new commit, which is empty if nothing changed."""
    forge, named = workspace.forge(observer), _named_files(workspace, names, observer)
    target = _writable_target(forge)
    pull = forge.pull_request(target.name, number)
    if not (pull.is_open and pull.head_repository):
        raise UsageError(f"pull request {number} is closed; open a new one with bt --new-pr")
    paths = named or _changed_files(workspace, target, pull.base_branch)
    with open_mirror(target.clone_url, forge.api.token) as mirror:
        tip = mirror.fetch(f"refs/heads/{pull.head_branch}", pull.head_repository.clone_url)
        tree = mirror.tree(mirror.fetch(f"refs/heads/{pull.base_branch}")) | mirror.tree(tip)
        contribution, _ = _contribution_to(workspace, mirror, tree, paths, named=bool(named))
        _report_findings(contribution, observer)
        message = wording.commit_message or f"Update {', '.join(path.name for path in paths)}"
        return pull, Proposer(forge, mirror, target).update(pull, tip, contribution, message)


def preview_pull_request(workspace: Workspace, names: Sequence[str], wording: Wording, observer: Observer) -> Preview:
    named = _named_files(workspace, names, observer)
    target = find_target(workspace.forge(observer)) if target_name(workspace.settings) else None
    branch = workspace.settings.pr_target_branch or (target.default_branch if target else "")
    paths = named or _changed_files(workspace, target, branch)
    if target:
        with open_mirror(target.clone_url, workspace.forge(observer).api.token) as mirror:
            tree = mirror.tree(_base_of(workspace, mirror, target)[1])
            contribution, theirs = _contribution_to(workspace, mirror, tree, paths, named=bool(named))
        compared = list(differences(contribution, [theirs]))
    else:
        observer.say("No target repository is set, so the comparison is with the recipes on the search path.")
        contribution = gather(paths, workspace.catalog, recipes_folder([]), None)
        compared = list(differences(contribution, workspace.catalog.locations))
    for finding in contribution.findings:
        observer.say(f"{'error' if finding.blocks else 'warning'}: {finding.message}")
    return Preview(wording.title or contribution.title, contribution.body(wording.description), compared)


def _writable_target(forge: Forge) -> Repository:
    forge.check_token()
    target = find_target(forge)
    forge.check_token(repository=target)
    return target


def _named_files(workspace: Workspace, names: Sequence[str], observer: Observer) -> list[Path]:
    """The paths of the named files. Recipes are read now, so that a mistake shows before any request to the forge."""
    paths = list(
        dict.fromkeys(Path(name) if Path(name).is_file() else locate(workspace, name, observer) for name in names)
    )
    for path in paths:
        if path.suffix == ".eb":
            workspace.catalog.read(path)
    return paths


def _changed_files(workspace: Workspace, target: Repository | None, branch: str) -> list[Path]:
    remotes = checkout.remotes(workspace.settings)
    nearest_first = sorted(remotes, key=lambda remote: not target or remotes[remote] != target.name)
    changed = checkout.changed_files([f"refs/remotes/{remote}/{branch or 'HEAD'}" for remote in nearest_first])
    if not (paths := [path for path in changed if path.suffix in (".eb", *PATCH_SUFFIXES)]):
        raise UsageError("this checkout has no new or changed recipe; name the files to propose")
    return paths


def _base_of(workspace: Workspace, mirror: Mirror, target: Repository) -> tuple[str, str]:
    """The target's branch, and its commit."""
    branch = workspace.settings.pr_target_branch or target.default_branch
    if branch not in (branches := mirror.branches(target.clone_url)):
        raise UsageError(f"{target.name} has no branch {branch}; it has {', '.join(list(branches)[:10]) or 'none'}")
    return branch, mirror.fetch(f"refs/heads/{branch}")


def _contribution_to(
    workspace: Workspace, mirror: Mirror, tree: Tree, paths: Sequence[Path], *, named: bool
) -> tuple[Contribution, Path]:
    """The contribution that `paths` make, and a folder with copies of the target's related recipes and patches."""
    top, copy = recipes_folder(tree), workspace.scratch()
    if not named:  # A stray diff in a checkout is not part of a contribution.
        paths = [
            path for path in paths if path.suffix == ".eb" or any(known.endswith(f"/{path.name}") for known in tree)
        ]
    recipes = [workspace.catalog.read(path) for path in paths if path.suffix == ".eb"]
    names = {name for recipe in recipes for name in (recipe.name, *(each.package for each in patches_of(recipe)))}
    wanted = {os.path.normpath(top + folder) for name in names for folder in folders(name)}
    anywhere = len(recipes) < len(paths)  # The recipe that uses a patch may be any.
    theirs = (path for path in tree if path.startswith(top) and (anywhere or (os.path.dirname(path) or ".") in wanted))
    mirror.export({path: tree[path] for path in theirs}, copy)
    return gather(paths, workspace.catalog, top, copy / top), copy / top


def _report_findings(contribution: Contribution, observer: Observer) -> None:
    for finding in contribution.findings:
        if not finding.blocks:
            observer.say(f"warning: {finding.message}")
    if blocking := [finding.message for finding in contribution.findings if finding.blocks]:
        raise UsageError("\n".join([*blocking, "No reviewer could build this, so nothing was pushed."]))
