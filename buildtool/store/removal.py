"""Remove an install. Once its journal is written, every step can be cut short and done again."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.recipes.names import package_of
from buildtool.store.installs import SIGNATURE, Install, mark_dependency
from buildtool.store.layout import MODULE_EXTENSIONS, OWN, Layout
from buildtool.store.leftovers import mark_leftovers
from buildtool.store.manifest import read_manifest
from buildtool.store.modules.aliases import set_alias
from buildtool.store.modules.publication import ModuleFiles
from buildtool.store.ownership import contents_of, may_empty, removal_obstacle, remove_empty_folders, remove_own_files
from buildtool.store.replaced import kept_trees


def check_removable(layout: Layout, install: Install) -> None:
    """Raise whatever would stop the removal half-way."""
    module = install.module
    if install.unreadable:
        raise install.unreadable
    if not install.receipt:
        raise UsageError(f"{module} was not installed by bt, which removes only what it installed")
    directory = layout.directory(module)
    if not (contents := contents_of(directory)):
        read_manifest(directory)
        return
    modules = list(_module_files(layout, module))
    links = [link for path in modules for link in layout.root.glob(f"modules/*/{path.parent.name}/{path.name}")]
    closed = (path.parent for path in (directory, *modules, *links) if not os.access(path.parent, os.W_OK))
    guarded = (path.parent for path in (directory, *modules) if not (may_empty(path.parent) or _is_mine(path)))
    if folder := next(closed, None) or next(guarded, None) or removal_obstacle(directory, contents):
        raise UsageError(
            f"{module} is not removed, since you cannot write to {folder}. Its owner can remove it, or let you: "
            f"chmod -R g+w {folder}"
        )


def _is_mine(path: Path) -> bool:
    return path.lstat().st_uid == os.geteuid()


def remove_install(layout: Layout, module: str, spare_role: str) -> list[str]:
    """Remove an install, and return notes for the user.

    The module file goes first and the prefix in one rename, so that nobody loads half an install.
    """
    directory, gone = layout.directory(module), layout.beside(module, "gone")
    notes = _remove_modules(layout, module)
    if (directory / OWN).exists() and not gone.exists():
        directory.rename(gone)
    if gone.exists() and (contents := contents_of(gone)):
        remove_own_files(gone, contents)
    remove_empty_folders(gone)
    if gone.exists() and directory.exists():  # Someone has installed it again since the removal was cut short.
        gone.rename(kept := layout.beside(module, spare_role))
        notes.append(f"files that bt did not install are kept in {kept}")
    elif gone.exists():
        gone.rename(directory)
        mark_leftovers(layout, module)
    elif layout.prefix(module).is_symlink():  # The link is the user's, and the next install follows it again.
        directory.mkdir(exist_ok=True)
    for tree in kept_trees(layout, module):
        with contextlib.suppress(OSError):  # What is left of one is for `bt clean`.
            if contents := contents_of(tree):
                remove_own_files(tree, contents)
    mark_dependency(layout, module, False)
    with contextlib.suppress(OSError):
        layout.prefix(module).parent.rmdir()
    return notes


def _module_folders(layout: Layout, module: str) -> list[Path]:
    name = package_of(module)
    places = (
        each for place in ("Core", "Compiler/*/*", "MPI/*/*/*/*") for each in layout.modules.glob(f"{place}/{name}")
    )
    return [folder for folder in (layout.modules / name, *places) if folder.is_dir()]


def _module_files(layout: Layout, module: str) -> Iterator[Path]:
    """The module files that bt wrote for it, wherever in a hierarchy they are."""
    own = f'"{layout.prefix(module)}"'
    usual = [layout.module_file(module, syntax) for syntax in MODULE_EXTENSIONS]
    for folder in _module_folders(layout, module):
        for path in [each for each in folder.iterdir() if each.is_file() and not each.name.startswith(".")]:
            text = path.read_text(errors="replace")
            if (path in usual or own in text) and (SIGNATURE in text or not text):
                yield path


def _remove_modules(layout: Layout, module: str) -> list[str]:
    notes = [note for path in _module_files(layout, module) for note in ModuleFiles(layout, module).remove(path)]
    for folder in _module_folders(layout, module):
        if any(folder.glob(".modulerc*")):
            path = f"{folder.relative_to(layout.modules)}/{module.partition('/')[2]}"
            set_alias(layout._replace(module_paths={module: path}), module, "", "Lua")
    return notes
