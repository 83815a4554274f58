"""Find and list the installs in a tree, whether bt or EasyBuild made them."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Damaged, TooNew
from buildtool.recipes.names import Candidate, readings
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.modules.aliases import alias_target
from buildtool.store.receipt import Receipt, read_receipt

SIGNATURE = "Written by bt"


class Install(NamedTuple):
    module: str
    prefix: Path
    receipt: Receipt | None
    """Its receipt; None for what EasyBuild installed."""
    unreadable: UsageError | None = None
    """Why a receipt that is there cannot be used."""

    @property
    def build_id(self) -> str:
        """An id of the build that made its files.

        For EasyBuild's installs it is the log's name, which has the time in it.
        """
        if self.receipt:
            return self.receipt.build_id
        return max((path.name for path in self.prefix.glob("easybuild/*.log*")), default="unknown").partition(".log")[0]

    @property
    def is_link_to_another(self) -> bool:
        """Whether the prefix is a symbolic link to another install, such as `app/default` to `app/1.0`."""
        return bool(self.receipt and self.receipt.module != self.module and self.prefix.is_symlink())

    @property
    def moved_from(self) -> str:
        """The prefix that it was built for, if that is another place."""
        made_for = self.receipt.made_for if self.receipt else ""
        if made_for in ("", str(self.prefix)) or os.path.realpath(made_for) == os.path.realpath(self.prefix):
            return ""
        return made_for

    @property
    def move_explained(self) -> str:
        return (
            f"{self.module} was built for {self.moved_from}, and its files and module still name that place. "
            f"Move it back, or build it here: bt install --rebuild-outdated {self.module}"
        )


def find_install(layout: Layout, module: str) -> Install | None:
    prefix = layout.prefix(module)
    try:
        if receipt := read_receipt(prefix):
            return Install(module, prefix, receipt)
    except (Damaged, TooNew) as error:
        return Install(module, prefix, None, error)
    if not prefix.is_dir():
        return None
    # Without a receipt, a module file that bt wrote points at what is left of an install.
    texts = [read_module_file(layout, module, syntax) for syntax in MODULE_EXTENSIONS]
    published = (
        any(text.strip() and SIGNATURE not in text for text in texts)
        or alias_target(layout, module)
        # A prefix does not tell its module's place in a hierarchy. EasyBuild keeps the recipe there when it is done.
        or (layout.hierarchical and any(prefix.glob("easybuild/*.eb")))
    )
    if not (published and any(prefix.iterdir())) or _is_being_built(layout, module):
        return None
    return Install(module, prefix, None)


def _is_being_built(layout: Layout, module: str) -> bool:
    """Whether a first install is filling the prefix. A module file written for another place may exist meanwhile."""
    return layout.journal(module).exists() and not any(
        layout.beside(module, each).exists() for each in ("stage", "aside")
    )


def read_module_file(layout: Layout, module: str, syntax: str) -> str:
    try:
        return layout.module_file(module, syntax).read_text(encoding="utf-8", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def list_modules(root: Path, wanted: Callable[[str], object] = bool) -> list[str]:
    """Each NAME/VERSION under a directory, for the names that are wanted."""
    return [f"{name}/{version}" for name in filter(wanted, _visible(root)) for version in _visible(f"{root}/{name}")]


def modules_meant_by(root: Path, query: str) -> list[str]:
    """The modules under a directory whose name could match the query. Other packages' folders are not read."""
    names = {name for name, _ in readings(query)}
    return list_modules(root, lambda name: name.lower() in names)


def list_installs(layout: Layout, modules: Iterable[str] | None = None) -> Iterator[Install]:
    """All installs, or those among the modules."""
    modules = list_modules(layout.software) if modules is None else modules
    found = (find_install(layout, module) for module in modules)
    return (install for install in found if install and not install.is_link_to_another)


def mark_dependency(layout: Layout, module: str, only_a_dependency: bool) -> None:
    """Set or clear the mark of an install that nobody asked for by name, which `bt uninstall --unused` may remove."""
    with contextlib.suppress(OSError):  # Without a mark, it is kept.
        if only_a_dependency:
            layout.dependency_mark(module).parent.mkdir(exist_ok=True)
            layout.dependency_mark(module).touch()
        else:
            layout.dependency_mark(module).unlink()


def candidates(layout: Layout, query: str) -> list[Candidate]:
    return [
        Candidate(each.module, each.receipt.version, each.receipt.versionsuffix)
        if each.receipt
        else Candidate.guessed(each.module)
        for each in list_installs(layout, modules_meant_by(layout.software, query))
    ]


def _visible(folder: Path | str) -> list[str]:
    try:
        return sorted((name for name in os.listdir(folder) if not name.startswith(".")), key=str.lower)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
