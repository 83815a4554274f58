"""Refuse a rebuild that would take from other installs a library, or a symbol, that they need to start."""

from collections.abc import Collection

from buildtool.base.errors import UsageError
from buildtool.plan.graph import InstallGraph
from buildtool.plan.unloadable import unloadable
from buildtool.store.transaction import Transaction


class BreaksDependents(UsageError):
    pass


def check_dependents(transaction: Transaction, installs: InstallGraph, rebuilt: Collection[str]) -> None:
    """Raise if the new tree breaks an install, but for those that are `rebuilt` in the same transaction."""
    module = transaction.journal.module
    if harmed := unloadable(installs, module, transaction.previous, transaction.tree, rebuilt):
        hint = "Install those again with EasyBuild first, or remove them."
        if not transaction.journal.group:
            hint = "To rebuild them with it, add --rebuild-dependents."
        raise BreaksDependents(
            "\n".join([f"with the new {module}, these could not load their libraries:", *harmed, hint])
        )
