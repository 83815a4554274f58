"""Put a package's module files in place and take them away, without losing one that someone wrote or edited."""

import os
import shutil
from pathlib import Path

from buildtool.base.digest import digest
from buildtool.base.files import draft_of, write_whole
from buildtool.base.json_record import Stored
from buildtool.store.installs import SIGNATURE
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.modules.aliases import alias_target, set_alias


class Publication(Stored):
    """All that makes an install known to a module tool."""

    FORMAT = 1

    files: dict[str, str]
    """The text in each syntax."""
    alias: str = ""
    """The module that this one is a second name for."""
    alias_syntax: str = "Lua"


def sealed(text: str) -> str:
    """The text with a digest of itself at the end of its last line, which is a comment. An edit then shows."""
    text = text.removesuffix("\n")
    return f"{text} {digest(text)}\n"


class ModuleFiles:
    """The module files of one package. A method that may save a copy of an edited file returns notes for the user."""

    def __init__(self, layout: Layout, module: str) -> None:
        self._layout, self._module = layout, module
        self._paths = {syntax: layout.module_file(module, syntax) for syntax in MODULE_EXTENSIONS}

    def read(self) -> Publication:
        files = {syntax: _text_of(path) for syntax, path in self._paths.items() if path.is_file()}
        return Publication(files, alias_target(self._layout, self._module))

    def digests_of_foreign(self) -> tuple[str, ...]:
        return tuple(digest(text) for text in self.read().files.values() if SIGNATURE not in text)

    def draft(self, publication: Publication) -> None:
        """Write the files under names that module tools pass over. Publishing them then needs no room on the disk."""
        self.drop_drafts()
        for syntax, text in publication.files.items():
            write_whole(self._draft(syntax), text)

    def drop_drafts(self) -> None:
        for syntax in MODULE_EXTENSIONS:
            self._draft(syntax).unlink(missing_ok=True)

    def publish(self, publication: Publication, moduleclass: str) -> list[str]:
        """Rename the drafts into place. This is safe to repeat after an interruption."""
        notes = []
        for syntax, path in self._paths.items():
            if (draft := self._draft(syntax)).exists():
                notes += self._link_into_class(syntax, moduleclass)
                notes += self._keep_a_copy(path)
                draft.replace(path)
        if publication.alias:
            set_alias(self._layout, self._module, publication.alias, publication.alias_syntax)
        return notes

    def withdraw(self, syntax: str) -> list[str]:
        return self.remove(self._paths[syntax]) if self._paths[syntax].is_file() else []

    def withdraw_dead(self) -> list[str]:
        """Remove the module files that point at this prefix, so that nobody loads a half-made install.

        One that points elsewhere stays.
        """
        dead = [syntax for syntax, text in self.read().files.items() if f"software/{self._module}" in text]
        return [note for syntax in dead for note in self.withdraw(syntax)]

    def remove(self, path: Path) -> list[str]:
        notes = self._keep_a_copy(path)
        for link in self._layout.root.glob(f"modules/*/{path.parent.name}/{path.name}"):
            if link != path and link.is_symlink() and link.resolve() == path.resolve():
                link.unlink()
        path.unlink()
        return notes

    def _link_into_class(self, syntax: str, moduleclass: str) -> list[str]:
        link, target = self._layout.module_file(self._module, syntax, moduleclass), self._paths[syntax]
        if link == target:
            return []
        notes = [] if os.path.realpath(link) == os.path.realpath(target) else self._keep_a_copy(link)
        with draft_of(link) as draft:
            draft.symlink_to(os.path.relpath(target, link.parent))
        return notes

    def _keep_a_copy(self, path: Path) -> list[str]:
        if not path.is_file() or _is_sealed(text := _text_of(path)):
            return []
        kept = path.with_name(f".{path.name}.kept-{digest(text)[:8]}~")
        with draft_of(kept) as draft:
            shutil.copy2(path, draft)
        if _is_of_format_1(text):
            return [f"nothing tells whether the module file {path} was edited, so it is kept as {kept}"]
        return [f"the module file {path} was written or edited by hand, or by EasyBuild; it is kept as {kept}"]

    def _draft(self, syntax: str) -> Path:
        return self._paths[syntax].with_name(f".{self._paths[syntax].name}~")


def _text_of(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def _is_sealed(text: str) -> bool:
    return not text.strip() or sealed(text.rpartition(" ")[0]) == text


def _is_of_format_1(text: str) -> bool:
    return SIGNATURE in text.splitlines()[-1] and text.endswith(")\n")
