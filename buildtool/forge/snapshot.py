"""The files of a pull request at one commit, laid over those of its target branch."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.forge.client import Forge, PullRequest, Repository
from buildtool.forge.git.blob_writer import BlobWriter
from buildtool.forge.git.mirror import Mirror, Tree, is_plain, open_mirror
from buildtool.forge.target import EASYBLOCKS, recipes_folder
from buildtool.recipes.sparse_collection import SparseCollection

_TRIES = 3


class Snapshot(NamedTuple):
    pull: PullRequest
    collection: Path
    recipes: list[Path]
    easyblocks: list[Path]
    sparse: SparseCollection | None
    """What writes the collection's other files when they are needed. None if all are on disk."""


def take_snapshot(
    forge: Forge, target: Repository, number: int, into: Path, cleanup: contextlib.ExitStack, *, whole: bool
) -> Snapshot:
    """Write the pull request's own files into a directory, and with `whole` all of its collection."""
    pull, written, removed = _changes(forge, target, number)
    with open_mirror(target.clone_url, forge.api.token) as mirror:
        tree, head = _trees(mirror, pull)
        if links := [
            path
            for path in written
            if path in head and not head[path].is_file and path.endswith((".eb", ".patch", ".py"))
        ]:
            raise UsageError(f"{links[0]} in pull request {number} is a link, not a file")
        own = {path: head[path] for path in written if path in head}
        for path in removed:
            tree.pop(path, None)
        tree |= own
        top = recipes_folder(tree)
        if whole:
            mirror.export({path: blob for path, blob in tree.items() if path.startswith(top)} | own, into)
            sparse = None
        else:
            mirror.export(own, into)
            writer = cleanup.enter_context(contextlib.closing(BlobWriter(mirror.path)))
            sparse = _sparse_collection(tree, top, into, writer)
    recipes = [path for path in own if path.endswith(".eb") and "__archive__" not in path]
    easyblocks = [
        path for path in own if path.endswith(".py") and f"/{EASYBLOCKS}" in f"/{path}" and not path.startswith("test")
    ]
    return Snapshot(pull, into / top, [into / path for path in recipes], [into / path for path in easyblocks], sparse)


def _changes(forge: Forge, target: Repository, number: int) -> tuple[PullRequest, list[str], list[str]]:
    """The pull request, the paths that it writes, and those that it removes."""
    # The list of files is not tied to a commit, so the head must be the same on both sides of it.
    for _ in range(_TRIES):
        before = forge.pull_request(target.name, number)
        written, removed = forge.changed_files(target.name, number)
        if (pull := forge.pull_request(target.name, number)).head_commit == before.head_commit:
            return pull, written, removed
    raise ExternalError(f"pull request {number} keeps getting new commits; try again in a moment")


def _trees(mirror: Mirror, pull: PullRequest) -> tuple[Tree, Tree]:
    """The files of the target branch and of the pull request's head.

    For a merged pull request the former are those of its time: they may have moved since. For one that was closed
    without a merge, they are its head's.
    """
    names = [f"refs/pull/{pull.number}/head"]
    if pull.is_open or pull.merge_commit:
        names.append(pull.merge_commit or f"refs/heads/{pull.base_branch}")
    head, *bases = mirror.fetch_all(names)
    if head != pull.head_commit:
        head = mirror.fetch(pull.head_commit)
    if not bases:
        files = mirror.tree(head)
        return dict(files), files
    base = mirror.tree(bases[0])
    return base, mirror.tree_beside(head, bases[0], base)


def _sparse_collection(tree: Tree, top: str, into: Path, writer: BlobWriter) -> SparseCollection:
    def write(relative: str) -> None:
        if is_plain(path := top + relative, blob := tree[top + relative]):
            # The pull request may have put a file in the place of one of the target's folders.
            with contextlib.suppress(FileExistsError, NotADirectoryError):
                writer.write(blob.id, into / path, executable=blob.is_executable)

    return SparseCollection(into / top, (path[len(top) :] for path in tree if path.startswith(top)), write)
