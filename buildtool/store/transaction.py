"""An install appears whole, or what was there stays.

A journal is written before anything changes. The new receipt is the commit point: `settle` finishes the install
if it finds that receipt and undoes it otherwise. Success, failure and recovery after a crash all go through it,
and it can itself be cut short and run again.
"""

import os
import pwd
from collections.abc import Iterator, Mapping
from pathlib import Path

from buildtool.files import draft_of, remove_tree, write_whole
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.locks import Locks
from buildtool.store.receipt import Receipt, read_receipt, receipt_path
from buildtool.store.removal import remove_install
from buildtool.stored import Damaged, Stored, TooNew

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class Journal(Stored):
    FORMAT = 1

    id: str
    module: str
    moduleclass: str
    replaces: bool
    owner: str
    module_path: str = ""
    """Its place in a hierarchy of modules."""
    removes: bool = False


class Transaction:
    """The caller holds the package's exclusive lock."""

    def __init__(self, layout: Layout, journal: Journal) -> None:
        self._layout = layout._replace(
            module_paths={journal.module: journal.module_path} if journal.module_path else {}
        )
        self.journal = journal
        self.prefix = layout.prefix(journal.module)
        self.stage = layout.beside(journal.module, "stage")
        self._aside = layout.beside(journal.module, "aside")
        self._old = layout.beside(journal.module, "old")

    @classmethod
    def describe(cls, layout: Layout, module: str, moduleclass: str) -> "Transaction":
        """A transaction that has changed nothing yet."""
        owner = f"{_user()} on {os.uname().nodename} (process {os.getppid()})"
        replaces, path = os.path.lexists(layout.prefix(module)), layout.module_paths.get(module, "")
        return cls(layout, Journal(os.urandom(16).hex(), module, moduleclass, replaces, owner, path))

    @property
    def tree(self) -> Path:
        """Where the new install's files are, seen from outside any private mount."""
        return self.stage if self.stage.exists() else self.prefix

    def begin(self) -> None:
        self.journal.write(self._layout.journal(self.journal.module))
        if self.journal.replaces:
            self.stage.mkdir()
            return
        for syntax in MODULE_EXTENSIONS:  # One that outlived its prefix would load the half-made install.
            self._layout.module_file(self.journal.module, syntax).unlink(missing_ok=True)
        self.prefix.mkdir(parents=True)

    def move_aside(self) -> None:
        """Free the prefix, where the stage cannot be mounted over it."""
        if self.stage.exists():
            self.prefix.rename(self._aside)
            self.stage.rename(self.prefix)

    def commit(self, receipt: Receipt, module_files: Mapping[str, str]) -> None:
        for syntax, text in module_files.items():
            write_whole(self._module_draft(syntax), text)
        receipt.write(receipt_path(self.tree))

    def remove(self) -> None:
        self.journal = self.journal.replace(removes=True)
        self.journal.write(self._layout.journal(self.journal.module))
        self.settle()

    def settle(self) -> None:
        if self.journal.removes:
            remove_install(self._layout, self.journal.module)
            self._layout.journal(self.journal.module).unlink(missing_ok=True)
            return
        if self._is_new(self.stage) and not _exchange(self.stage, self.prefix):
            if os.path.lexists(self.prefix):
                self.prefix.rename(self._aside)
            self.stage.rename(self.prefix)
        if self._is_new(self.prefix):
            self._finish()
        else:
            self._undo()
        self._layout.journal(self.journal.module).unlink(missing_ok=True)

    def _finish(self) -> None:
        for syntax in MODULE_EXTENSIONS:
            if (draft := self._module_draft(syntax)).exists():
                link_into_class(self._layout, self.journal.module, syntax, self.journal.moduleclass)
                draft.replace(self._layout.module_file(self.journal.module, syntax))
        for replaced in (self.stage, self._aside):
            if os.path.lexists(replaced):  # Running jobs may have it open, so it is kept until the next rebuild.
                remove_tree(self._old)
                replaced.rename(self._old)

    def _undo(self) -> None:
        if os.path.lexists(self._aside):
            remove_tree(self.prefix)
            self._aside.rename(self.prefix)
        elif not self.journal.replaces:
            remove_tree(self.prefix)
        remove_tree(self.stage)
        for syntax in MODULE_EXTENSIONS:
            self._module_draft(syntax).unlink(missing_ok=True)

    def _is_new(self, tree: Path) -> bool:
        try:
            receipt = read_receipt(tree)
        except (Damaged, TooNew):  # This transaction writes its receipt whole, so that one is another's.
            return False
        return receipt is not None and receipt.id == self.journal.id

    def _module_draft(self, syntax: str) -> Path:
        path = self._layout.module_file(self.journal.module, syntax)
        return path.with_name(f".{path.name}~")


def link_into_class(layout: Layout, module: str, syntax: str, moduleclass: str) -> None:
    link, target = layout.module_file(module, syntax, moduleclass), layout.module_file(module, syntax)
    if link != target:
        with draft_of(link) as draft:
            draft.symlink_to(os.path.relpath(target, link.parent))


def read_journal(layout: Layout, module: str) -> Journal | None:
    try:
        return Journal.read(layout.journal(module))
    except FileNotFoundError:
        return None


def recover(layout: Layout, module: str) -> bool:
    """Settle what a dead process left of a package, whose exclusive lock the caller holds."""
    if journal := read_journal(layout, module):
        Transaction(layout, journal).settle()
    return journal is not None


def recover_all(layout: Layout) -> Iterator[str]:
    """Settle every transaction whose owner is gone, and say what was done."""
    if not os.access(layout.journals, os.W_OK):
        return
    for name in os.listdir(layout.journals):
        if name.endswith(".json"):
            module = name.removesuffix(".json").replace("@", "/")
            try:
                with Locks(layout) as locks:
                    if locks.take(module, exclusive=True) and recover(layout, module):
                        yield f"{module}: cleaned up after a command that was cut short"
            except (OSError, Damaged, TooNew) as error:
                yield f"{module}: cannot clean up after a command that was cut short: {error}"


def _exchange(first: Path, second: Path) -> bool:
    """Swap two names in one step. False where the file system cannot, as on NFS."""
    import ctypes

    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(renameat2 and renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"user {os.getuid()}"
