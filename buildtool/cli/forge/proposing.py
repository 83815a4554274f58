"""What `pr new`, `pr update` and `pr preview` share: which files are meant, and whether they are fit to send."""

import os
from collections.abc import Sequence
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.lookup import locate
from buildtool.cli.output import say
from buildtool.forge.client import Repository
from buildtool.forge.contribution import PATCH_SUFFIXES, Contribution, gather
from buildtool.forge.git import checkout
from buildtool.forge.git.mirror import Mirror, Tree
from buildtool.forge.target import recipes_folder
from buildtool.recipes.extensions import patches_of
from buildtool.recipes.search_path import folders


def named_files(context: Context, names: Sequence[str]) -> list[Path]:
    """Each recipe among them is read now, so that a mistake in one costs no request."""
    paths = list(dict.fromkeys(Path(name) if Path(name).is_file() else locate(context, name) for name in names))
    for path in paths:
        if path.suffix == ".eb":
            context.catalog.read(path)
    return paths


def changed_files(context: Context, target: Repository | None, branch: str) -> list[Path]:
    remotes = checkout.remotes(context.settings)
    nearest_first = sorted(remotes, key=lambda remote: not target or remotes[remote] != target.name)
    changed = checkout.changed_files([f"refs/remotes/{remote}/{branch or 'HEAD'}" for remote in nearest_first])
    if not (paths := [path for path in changed if path.suffix in (".eb", *PATCH_SUFFIXES)]):
        raise UsageError("this checkout has no new or changed recipe; name the files to propose")
    return paths


def base_of(context: Context, mirror: Mirror, target: Repository) -> tuple[str, str]:
    """The target's branch, and its commit."""
    branch = context.settings.pr_target_branch or target.default_branch
    if branch not in (branches := mirror.branches(target.clone_url)):
        raise UsageError(f"{target.name} has no branch {branch}; it has {', '.join(list(branches)[:10]) or 'none'}")
    return branch, mirror.fetch(f"refs/heads/{branch}")


def contribution_to(
    context: Context, mirror: Mirror, tree: Tree, paths: Sequence[Path], *, named: bool
) -> tuple[Contribution, Path]:
    """Also gives a copy of those of the target's recipes and patches that it bears on."""
    top, copy = recipes_folder(tree), context.scratch()
    if not named:  # A stray diff in a checkout is not part of a contribution.
        paths = [
            path for path in paths if path.suffix == ".eb" or any(known.endswith(f"/{path.name}") for known in tree)
        ]
    recipes = [context.catalog.read(path) for path in paths if path.suffix == ".eb"]
    names = {name for recipe in recipes for name in (recipe.name, *(each.package for each in patches_of(recipe)))}
    wanted = {os.path.normpath(top + folder) for name in names for folder in folders(name)}
    anywhere = len(recipes) < len(paths)  # The recipe that uses a patch may be any.
    theirs = (path for path in tree if path.startswith(top) and (anywhere or (os.path.dirname(path) or ".") in wanted))
    mirror.export({path: tree[path] for path in theirs}, copy)
    return gather(paths, context.catalog, top, copy / top), copy / top


def report_findings(contribution: Contribution) -> None:
    for finding in contribution.findings:
        if not finding.blocks:
            say(f"warning: {finding.message}")
    if blocking := [finding.message for finding in contribution.findings if finding.blocks]:
        raise UsageError("\n".join([*blocking, "No reviewer could build this, so nothing was pushed."]))
