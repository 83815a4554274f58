"""Settle the transactions that are found by their journals: those of a group, and those whose owner has died."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from buildtool.base.errors import UsageError, describe_os_error
from buildtool.base.files import write_whole
from buildtool.base.json_record import Damaged, TooNew
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks
from buildtool.store.receipt import receipt_path
from buildtool.store.replaced import own_role, set_aside_unless_empty
from buildtool.store.transaction import Journal, Transaction


def open_transaction(layout: Layout, module: str) -> Transaction | None:
    try:
        return Transaction(layout, Journal.read(layout.journal(module)))
    except FileNotFoundError:
        return None


def holder_of(layout: Layout, module: str) -> str:
    """Who holds a package's lock, worded to follow the package's name in a message."""
    if (lock := layout.easybuild_lock(module)).exists():
        return f"is locked by EasyBuild; if no eb is running, remove {lock}"
    with contextlib.suppress(Damaged, TooNew):
        if transaction := open_transaction(layout, module):
            return (
                f"is being {'removed' if transaction.journal.removes else 'installed'} by {transaction.journal.owner}"
            )
    return "is in use by another bt"


def recover(layout: Layout, module: str) -> list[str]:
    """Finish or undo a dead process's transaction, and return notes for the user.

    The caller holds the package's exclusive lock.
    """
    try:
        transaction = open_transaction(layout, module)
    except Damaged:
        return _recover_without_journal(layout, module)
    if not transaction:
        return []
    return ["cleaned up after a command that was cut short", *transaction.settle(after_crash=True)]


def _recover_without_journal(layout: Layout, module: str) -> list[str]:
    """Recover from a damaged journal.

    The transaction is unknown, so nothing is deleted; a tree with a receipt counts as complete.
    """
    directory, aside = layout.directory(module), layout.beside(module, "aside")
    notes = ["its journal was damaged, and is removed; 'bt verify' checks the install"]

    def keep(tree: Path) -> list[str]:
        return set_aside_unless_empty(tree, layout.beside(module, own_role(os.urandom(4).hex())))

    if aside.exists() and not receipt_path(directory).exists():
        notes += keep(directory)
        aside.rename(directory)
    for role in ("aside", "stage", "gone"):
        notes += keep(layout.beside(module, role))
    layout.journal(module).unlink()
    return notes


def settle_group(layout: Layout, group: str, modules: Iterable[str], *, commit: bool) -> list[tuple[str, str]]:
    """Finish all transactions of a group, or undo all, and return (module, note) pairs.

    The caller holds their locks.
    """
    transactions = [each for module in modules if (each := open_transaction(layout, module))]
    try:
        if commit:
            write_whole(layout.commit_mark(group), "")
    finally:
        notes = [(each.journal.module, note) for each in transactions for note in each.settle(after_crash=True)]
        _drop_spent_marks(layout)
    return notes


def recover_all(layout: Layout) -> Iterator[str]:
    """Settle every transaction whose owner is gone, and say what was done."""
    if not os.access(layout.journals, os.W_OK):
        return
    for name in os.listdir(layout.journals):
        if name.endswith(".json"):
            module = name.removesuffix(".json").replace("@", "/")
            try:
                with Locks(layout) as locks:
                    if locks.take(module, exclusive=True):
                        yield from (f"{module}: {note}" for note in recover(layout, module))
            except (OSError, UsageError) as error:
                cause = describe_os_error(error) if isinstance(error, OSError) else error
                yield f"{module}: cannot clean up after a command that was cut short: {cause}"
    _drop_spent_marks(layout)


def _drop_spent_marks(layout: Layout) -> None:
    """Delete the commit marks that no journal names.

    A group's journals are written before its mark, so none can follow.
    """
    for mark in list(layout.journals.glob("*.commit")):
        with contextlib.suppress(OSError):
            if not any(mark.stem.encode() in journal.read_bytes() for journal in layout.journals.glob("*.json")):
                mark.unlink()
