"""What a failed rebuild has left of the install that was there. It is looked at, not assumed."""

import contextlib

from buildtool.base.errors import Error
from buildtool.plan.plan import Package
from buildtool.store.installs import find_install
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks
from buildtool.store.ownership import contents_of
from buildtool.store.recovery import recover


def previous_install_now(layout: Layout, package: Package) -> str:
    """A sentence on the state of the previous install. Empty if there was none."""
    module, notes = package.module, []
    if layout.journal(module).exists():  # Its worker was killed, or met a full disk.
        with contextlib.suppress(OSError, Error), Locks(layout) as locks:
            notes = recover(layout, module)[1:] if locks.take(module, exclusive=True) else []
    return " ".join([_state(layout, package), *(f"Also, {note}." for note in notes)]).strip()


def _state(layout: Layout, package: Package) -> str:
    module, before = package.module, package.install
    if not before:
        return ""
    layout = layout._replace(throwaway=frozenset())
    if layout.beside(module, "aside").exists():
        return (
            f"The previous install is in {layout.beside(module, 'aside')}, until the next bt command can put it back."
        )
    if not (now := find_install(layout, module)):
        return "The previous install is gone."
    if now.receipt != before.receipt:
        return "Another build has taken the previous install's place; see 'bt list'."
    with contextlib.suppress(OSError):
        if (contents := contents_of(now.prefix)) and (contents.edited or contents.missing):
            return f"The previous install is there, but not as it was installed; see: bt verify {module}"
    return "The previous install is untouched."
