"""A stand-in for the folder that a prefix is in, which one build sees mounted there.

The new tree lies in it under the prefix's name. So the prefix is no mount point, and the build can remove it and make
it again, while it cannot reach the old install or the package's other versions.
"""

import os
from pathlib import Path

from buildtool.base.errors import BuildError
from buildtool.base.files import remove_tree, writable
from buildtool.store.permissions import drop_default_acl, inherit_default_acl
from buildtool.store.transaction import Transaction

_BUILD_DIRECTORY = ".build"


class Enclosure:
    def __init__(self, transaction: Transaction) -> None:
        """Move the transaction's new tree in."""
        self._transaction, self.path = transaction, transaction.enclosure
        self.folder = transaction.directory.parent
        self._tree = self.path / transaction.directory.name
        self._others = [path for path in self.folder.iterdir() if path != transaction.directory]
        self.neighbours = [path for path in self._others if not path.name.startswith(".") and not path.is_symlink()]
        """The package's other versions, which the build must be shown."""
        self.path.mkdir()
        for link in filter(Path.is_symlink, self._others):
            (self.path / link.name).symlink_to(link.readlink())
        if transaction.stage.exists():
            transaction.stage.rename(self._tree)
        else:
            self._tree.mkdir()
        drop_default_acl(self.path)
        drop_default_acl(self._tree)

    def make_build_directory(self) -> Path:
        """Give its path as the build sees it."""
        (self.path / _BUILD_DIRECTORY).mkdir(mode=0o700)
        return self.folder / _BUILD_DIRECTORY

    def strays(self) -> list[Path]:
        """What the build has made beside its prefix."""
        expected = {self._tree.name, _BUILD_DIRECTORY, *(each.name for each in self._others)}
        return [self.path / name for name in sorted(os.listdir(self.path)) if name not in expected]

    def hand_over(self) -> list[str]:
        """Give the new tree back to the transaction, and return notes for the user."""
        transaction = self._transaction
        check_own_directory(self._tree, transaction.directory)
        remove_tree(self.path / _BUILD_DIRECTORY)
        inherit_default_acl(self._tree, self.folder)
        notes = transaction.clear_first_prefix()
        with writable(self._tree):
            self._tree.rename(transaction.stage if transaction.journal.replaces else transaction.directory)
        return notes


def check_own_directory(tree: Path, prefix: Path) -> None:
    if tree.is_symlink() or not tree.is_dir():
        raise BuildError(f"the build removed its prefix {prefix}, or put a link or a file in its place")
