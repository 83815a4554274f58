"""Remove an install. Once its journal is written, every step can be cut short and done again."""

import contextlib
import os
from pathlib import Path

from buildtool.files import remove_tree
from buildtool.store.aliases import set_alias
from buildtool.store.installs import SIGNATURE, mark_dependency
from buildtool.store.layout import MODULE_EXTENSIONS, OWN, Layout
from buildtool.store.manifest import is_bytecode, read_manifest, walk
from buildtool.store.permissions import make_writable
from buildtool.stored import Damaged, TooNew


def remove_install(layout: Layout, module: str) -> None:
    """Its module goes first and its prefix in one step, so that nobody loads a part of it."""
    prefix, gone = layout.prefix(module), layout.beside(module, "gone")
    _remove_modules(layout, module)
    if (prefix / OWN).exists():
        remove_tree(gone)
        prefix.rename(gone)
    if gone.is_symlink():  # Someone moved the install, and it is not known what else uses it there.
        gone.unlink()
    elif gone.exists():
        _remove_own_files(gone)
        if gone.exists():
            gone.rename(prefix)
    if (old := layout.beside(module, "old")).is_dir() and not old.is_symlink():
        with contextlib.suppress(Damaged, TooNew):  # What is left of it is for `bt clean`.
            _remove_own_files(old)
    mark_dependency(layout, module, False)
    with contextlib.suppress(OSError):
        prefix.parent.rmdir()


def _remove_own_files(tree: Path) -> None:
    make_writable(tree)
    if (tree / OWN / "files.jsonl").exists():
        listed = read_manifest(tree)
        for path, entry in walk(tree):
            if path in listed or (listed and is_bytecode(path)):
                os.unlink(entry)
    remove_tree(tree / OWN)
    for folder, _, _ in os.walk(tree, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _remove_modules(layout: Layout, module: str) -> None:
    name, own = module.partition("/")[0], f'"{layout.prefix(module)}"'
    folders = [
        layout.modules / name,
        *(each for place in ("Core", "Compiler/*/*", "MPI/*/*/*/*") for each in layout.modules.glob(f"{place}/{name}")),
    ]
    for folder in filter(Path.is_dir, folders):
        for path in [each for each in folder.iterdir() if each.is_file() and not each.name.startswith(".")]:
            text = path.read_text(errors="replace")
            usual = path in (layout.module_file(module, syntax) for syntax in MODULE_EXTENSIONS)
            if (usual or own in text) and (SIGNATURE in text or not text):
                for link in layout.root.glob(f"modules/*/{name}/{path.name}"):
                    if link.is_symlink() and link.resolve() == path.resolve():
                        link.unlink()
                path.unlink()
        placed = layout._replace(
            module_paths={module: f"{folder.relative_to(layout.modules)}/{module.partition('/')[2]}"}
        )
        if any(folder.glob(".modulerc*")):
            set_alias(placed, module, "", "Lua")
