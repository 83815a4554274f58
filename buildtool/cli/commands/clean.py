import os
from collections.abc import Iterator
from pathlib import Path

from buildtool.build.workplace import MARK, occupied
from buildtool.cli.context import Context
from buildtool.cli.output import print_json, say
from buildtool.files import remove_tree
from buildtool.store.locks import Locks


def run(context: Context) -> int:
    removed = []
    for path in (*_replaced_trees(context), *_build_directories(context)):
        removed.append(path)
        if not context.json:
            print(f"removed {path}")
    if context.json:
        print_json({"removed": removed})
    elif not removed:
        say("there is nothing to clean")
    return 0


def _replaced_trees(context: Context) -> Iterator[Path]:
    for path in sorted(context.layout.software.glob("[!.]*/.*.old")):
        module = f"{path.parent.name}/{path.name[1:].removesuffix('.old')}"
        with Locks(context.layout) as locks:
            if locks.take(module, exclusive=True):
                remove_tree(path)
                yield path


def _build_directories(context: Context) -> Iterator[Path]:
    """The build path may be shared, as /tmp is: only what is this user's, has bt's mark and is idle goes."""
    for path in sorted(context.settings.buildpath.glob("*")):
        if not path.is_symlink() and path.lstat().st_uid == os.geteuid() and os.path.isfile(path / MARK):
            with occupied(path) as idle:
                if idle:
                    remove_tree(path)
                    yield path
