"""The trees that rebuilds have replaced. They stay for running jobs and for `bt rollback`, until `bt clean`."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Stored
from buildtool.store.installs import Install
from buildtool.store.layout import OWN, Layout
from buildtool.store.modules.publication import Publication
from buildtool.store.ownership import move_additions, remove_empty_folders, some_of
from buildtool.store.receipt import read_receipt, receipt_path

FIRST_ROLE = "old"
REPLACED = f"{OWN}/replaced.json"
"""The path, within a prefix, of the record of the install that it replaced."""
_KEPT = re.compile(r"\.(.+)\.old(-[0-9a-f]{8})?")


class Replaced(Stored):
    """What a rollback needs besides the kept tree: the replaced install's build id and module files."""

    FORMAT = 1

    build_id: str
    publication: Publication
    module_path: str
    """Its place in a hierarchy of modules."""


def own_role(transaction_id: str) -> str:
    """A unique suffix for the name of a kept tree."""
    return f"{FIRST_ROLE}-{transaction_id[:8]}"


def set_aside(tree: Path, kept: Path, successor: Path | None = None) -> list[str]:
    """Rename a replaced tree to `kept`, move users' added files to `successor`, and return notes for the user."""
    if not os.listdir(tree):
        tree.rmdir()
        return []
    staying = move_additions(tree, successor)
    tree.rename(kept)
    with contextlib.suppress(OSError):
        os.utime(kept)  # `bt clean --older-than` counts from now.
    if staying is None:
        return [f"what was in its prefix is kept in {kept}, since it may hold files that bt did not write"]
    if staying:
        return [
            f"files that were edited or added cannot stay in its prefix, and are kept in {kept}: {some_of(staying)}"
        ]
    return []


def set_aside_unless_empty(tree: Path, kept: Path, successor: Path | None = None) -> list[str]:
    """Call `set_aside` on a tree that may be half made or absent. One that has no files is removed."""
    if not receipt_path(tree).exists():
        remove_empty_folders(tree)
    return set_aside(tree, kept, successor) if tree.exists() else []


def kept_trees(layout: Layout, module: str) -> list[Path]:
    directory = layout.directory(module)
    return [tree for version, tree in _kept_in(directory.parent) if version == directory.name]


def modules_with_kept_trees(layout: Layout) -> Iterator[str]:
    for name in sorted(layout.software.glob("[!.]*/")):
        links = [each.name for each in _entries(name) if each.is_symlink() and each.name[0] != "."]
        for version in sorted({*(version for version, _ in _kept_in(name)), *links}):
            yield f"{name.name}/{version}"


def predecessor(layout: Layout, install: Install) -> Install | None:
    """The install that this one replaced, if it is still kept. Its prefix is the tree that it is kept in."""
    if not (receipt := install.receipt):
        return None
    replaced = read_replaced(install.prefix)
    if receipt.fingerprint and not replaced:
        return None
    tree = layout.beside(install.module, receipt.replaced or FIRST_ROLE)
    if not tree.is_dir() or tree == install.prefix or (kept := kept_install(install.module, tree)).unreadable:
        return None
    if not replaced:  # A rebuild with a receipt of format 1 did not record what it replaced.
        return kept if kept.receipt else None
    was_an_install = kept.receipt or replaced.publication.files or replaced.publication.alias
    return kept if was_an_install and kept.build_id == replaced.build_id else None


def kept_install(module: str, tree: Path) -> Install:
    try:
        return Install(module, tree, read_receipt(tree))
    except UsageError as error:
        return Install(module, tree, None, error)


def read_replaced(tree: Path) -> Replaced | None:
    return Replaced.read(tree / REPLACED) if (tree / REPLACED).exists() else None


def _kept_in(folder: Path) -> list[tuple[str, Path]]:
    trees = (each for each in _entries(folder) if each.is_dir(follow_symlinks=False))
    return sorted((found[1], Path(each)) for each in trees if (found := _KEPT.fullmatch(each.name)))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
