"""An install appears whole, or what was there stays.

A journal is written before anything changes. The new receipt is the commit point: `settle` finishes the install
if it finds that receipt and undoes it otherwise. The transactions of a group also wait for the group's mark, which
commits them all at once. Success, failure and recovery after a crash all go through `settle`, and it can itself be cut
short and run again.
"""

import os
import pwd
from pathlib import Path

from buildtool.base.errors import describe_os_error
from buildtool.base.files import remove_tree
from buildtool.base.json_record import Damaged, Stored, TooNew
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.leftovers import holds_only_leftovers, list_as_additions
from buildtool.store.modules.publication import ModuleFiles, Publication
from buildtool.store.ownership import link_additions
from buildtool.store.receipt import Receipt, read_receipt, receipt_path
from buildtool.store.removal import remove_install
from buildtool.store.replaced import (
    FIRST_ROLE,
    REPLACED,
    Replaced,
    kept_install,
    own_role,
    set_aside,
    set_aside_unless_empty,
)

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class Journal(Stored):
    FORMAT = 2

    id: str
    """The id of the new receipt or, in a rollback, of the receipt that is being replaced."""
    module: str
    moduleclass: str
    replaces: bool
    owner: str
    module_path: str = ""
    """Its place in a hierarchy of modules."""
    removes: bool = False
    keeps: str = ""
    """The role that the replaced tree gets."""
    restores: str = ""
    """In a rollback, the role of the tree that comes back."""
    group: str = ""
    foreign_modules: tuple[str, ...] = ()
    """Digests of the module files not by bt that existed at the start.

    A new one means that another tool installed the package.
    """
    publishes: Publication | None = None
    """The module files and alias to publish. The files' texts are left out, since they are in the drafts."""


class Transaction:
    """One install, rollback or removal of a package.

    The caller holds the package's exclusive lock. Methods that change files return notes for the user.
    """

    def __init__(self, layout: Layout, journal: Journal) -> None:
        self._layout = layout._replace(
            module_paths={journal.module: journal.module_path} if journal.module_path else {}
        )
        self.journal = journal
        self.directory = layout.directory(journal.module)
        self.stage = layout.beside(journal.module, "stage")
        self.aside = layout.beside(journal.module, "aside")
        self.enclosure = layout.beside(journal.module, "enclosure")
        self._modules = ModuleFiles(self._layout, journal.module)

    @classmethod
    def describe(cls, layout: Layout, module: str, moduleclass: str, group: str = "") -> "Transaction":
        """A transaction that has changed nothing yet."""
        id = os.urandom(16).hex()
        journal = Journal(
            id=id,
            module=module,
            moduleclass=moduleclass,
            replaces=layout.directory(module).exists(),
            owner=f"{_user()} on {os.uname().nodename} (process {os.getppid()})",
            module_path=layout.module_paths.get(module, ""),
            keeps=own_role(id) if os.path.lexists(layout.beside(module, FIRST_ROLE)) else FIRST_ROLE,
            group=group,
            foreign_modules=ModuleFiles(layout, module).digests_of_foreign(),
        )
        return cls(layout, journal)

    @property
    def tree(self) -> Path:
        """Where the new install's files are, seen from outside any private mount."""
        return self.stage if self.stage.exists() else self.directory

    @property
    def previous(self) -> Path:
        """Where the old install's files are until it is settled."""
        return self.aside if self.aside.exists() else self.directory

    def begin(self) -> list[str]:
        notes = self._clear_stale_trees()
        self._write_journal()
        if self.journal.replaces:
            if not receipt_path(self.directory).exists() and holds_only_leftovers(self._layout, self.journal.module):
                list_as_additions(self._layout, self.journal.module)
            self.stage.mkdir()
            return notes
        notes += self._modules.withdraw_dead()
        self.directory.mkdir(parents=True)
        return notes

    def move_aside(self) -> None:
        """Free the prefix, where the stage cannot be mounted over it."""
        if self.stage.exists():
            self.directory.rename(self.aside)
            self.stage.rename(self.directory)

    def clear_first_prefix(self) -> list[str]:
        """Take a first install's prefix away. Its build wrote elsewhere, so any files there are someone else's."""
        return [] if self.journal.replaces else set_aside_unless_empty(self.directory, self._new_name())

    def commit(self, receipt: Receipt, publication: Publication) -> None:
        self._prepare_modules(publication)
        replaced = self.journal.keeps if self.journal.replaces and os.listdir(self.previous) else ""
        (self.tree / REPLACED).unlink(missing_ok=True)
        if replaced:
            build_id = kept_install(self.journal.module, self.previous).build_id
            Replaced(build_id, self._modules.read(), self.journal.module_path).write(self.tree / REPLACED)
        receipt.replace(replaced=replaced, group=self.journal.group).write(receipt_path(self.tree))

    def bring_back(self, leaving: Receipt, role: str, publication: Publication) -> None:
        """Stage a kept tree. The group's mark then commits the rollback."""
        self.journal = self.journal.replace(id=leaving.id, restores=role, keeps=own_role(self.journal.id))
        self._clear_stale_trees()
        self._write_journal()
        self._prepare_modules(publication)
        self._layout.beside(self.journal.module, role).rename(self.stage)

    def remove(self) -> list[str]:
        self._write_journal(removes=True)
        return self.settle()

    def settle(self, *, after_crash: bool = False) -> list[str]:
        """Finish the transaction if it is committed, and undo it otherwise.

        With `after_crash`, the prefix has been unattended, and may hold files that others have put there.
        """
        self._discard(self.enclosure)
        if self.journal.removes:
            notes = remove_install(self._layout, self.journal.module, own_role(self.journal.id))
        elif not self._is_committed():
            notes = self._undo(after_crash)
        else:
            notes = self._put_in_place()
            try:
                notes += self._keep_replaced()
            except OSError as error:  # The install is done. The journal stays, so the next command tries again.
                return [*notes, f"the tree that it replaced could not be put away yet: {describe_os_error(error)}"]
        self._layout.journal(self.journal.module).unlink(missing_ok=True)
        return notes

    def _write_journal(self, **changes: object) -> None:
        self.journal = self.journal.replace(**changes)
        self.journal.write(self._layout.journal(self.journal.module))

    def _clear_stale_trees(self) -> list[str]:
        """Set aside staged or moved trees whose journal is gone, which would be taken for this transaction's."""
        self._discard(self.enclosure)
        return [note for tree in (self.stage, self.aside) for note in set_aside_unless_empty(tree, self._new_name())]

    def _prepare_modules(self, publication: Publication) -> None:
        self._modules.draft(publication)
        if publication.alias or self.journal.restores:
            self._write_journal(publishes=publication.replace(files=dict.fromkeys(publication.files, "")))

    def _is_committed(self) -> bool:
        if self.journal.group and not self._layout.commit_mark(self.journal.group).exists():
            return False
        return self._is_new(self.stage) or self._is_new(self.directory)

    def _put_in_place(self) -> list[str]:
        if self._is_new(self.stage):
            if self.directory.exists():
                link_additions(self.directory, self.stage)
            if not _exchange(self.stage, self.directory):
                if self.directory.exists():
                    self.directory.rename(self.aside)
                self.stage.rename(self.directory)
        publication = self.journal.publishes or Publication({})
        notes = self._modules.publish(publication, self.journal.moduleclass)
        if self.journal.restores:
            for syntax in MODULE_EXTENSIONS.keys() - publication.files:
                notes += self._modules.withdraw(syntax)
        return notes

    def _keep_replaced(self) -> list[str]:
        notes = []
        for tree in (self.stage, self.aside):
            if tree.exists():
                kept = self._layout.beside(self.journal.module, self.journal.keeps or FIRST_ROLE)
                notes += set_aside(tree, self._new_name() if kept.exists() else kept, self.directory)
        return notes

    def _undo(self, after_crash: bool) -> list[str]:
        self._modules.drop_drafts()
        if self.journal.restores:
            if self.stage.exists():
                self.stage.rename(self._layout.beside(self.journal.module, self.journal.restores))
            return []
        notes = []
        if self.directory.exists() and (self.aside.exists() or not self.journal.replaces):
            notes = self._vacate(after_crash)
        if self.aside.exists() and self.directory.exists():
            notes += set_aside(self.aside, self._new_name())
        elif self.aside.exists():
            self.aside.rename(self.directory)
        self._discard(self.stage)
        return notes

    def _vacate(self, after_crash: bool) -> list[str]:
        """Take the new tree out of the prefix."""
        if after_crash and self._was_installed_by_another():
            return ["someone has installed it by other means since, and that install stays"]
        # A complete tree may have been used while its group was being built.
        if after_crash or self._is_new(self.directory):
            successor = self.aside if self.aside.exists() else None
            return set_aside_unless_empty(self.directory, self._new_name(), successor)
        self._discard(self.directory)
        return []

    def _was_installed_by_another(self) -> bool:
        has_new_module = set(self._modules.digests_of_foreign()) - set(self.journal.foreign_modules)
        here, aside = ({path.name for path in tree.glob("easybuild/*")} for tree in (self.directory, self.aside))
        return bool(has_new_module or here - aside)

    def _discard(self, tree: Path) -> None:
        try:
            remove_tree(tree)
        except OSError:  # On NFS, a file that is open cannot be removed.
            tree.rename(self._new_name())

    def _new_name(self) -> Path:
        return self._layout.beside(self.journal.module, own_role(os.urandom(4).hex()))

    def _is_new(self, tree: Path) -> bool:
        try:
            receipt = read_receipt(tree)
        except (Damaged, TooNew):  # This transaction writes its receipt whole, so that one is another's.
            return False
        has_its_id = receipt is not None and receipt.id == self.journal.id
        return tree.exists() and not has_its_id if self.journal.restores else has_its_id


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
