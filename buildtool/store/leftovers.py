"""The files of others that an uninstall has left in a prefix. The next install there takes them as additions."""

import contextlib

from buildtool.base.digest import digest
from buildtool.store.layout import OWN, Layout
from buildtool.store.manifest import walk, write_manifest


def mark_leftovers(layout: Layout, module: str) -> None:
    with contextlib.suppress(OSError):  # Without the mark, they are files that are no install, and are kept as such.
        (mark := layout.leftovers_mark(module)).parent.mkdir(exist_ok=True)
        mark.write_text(_names_in(layout, module))


def holds_only_leftovers(layout: Layout, module: str) -> bool:
    mark = layout.leftovers_mark(module)
    return mark.exists() and mark.read_text() == _names_in(layout, module)


def list_as_additions(layout: Layout, module: str) -> None:
    """Write an empty manifest, so that the leftovers count as added files and are carried into the new install."""
    directory = layout.directory(module)
    (directory / OWN).mkdir(exist_ok=True)
    write_manifest(directory, dict.fromkeys(path for path, _ in walk(directory)))


def _names_in(layout: Layout, module: str) -> str:
    return digest([path for path, _ in walk(layout.directory(module))])
