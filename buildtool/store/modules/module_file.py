"""Lua and Tcl module files."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from buildtool.base.answer_cache import Cache
from buildtool.base.digest import digest
from buildtool.recipes.extensions import listed_extensions
from buildtool.recipes.recipe import Recipe
from buildtool.store.environment import WHEN_UNSET
from buildtool.store.installs import SIGNATURE, read_module_file
from buildtool.store.layout import MODULE_EXTENSIONS, Layout, Placement
from buildtool.store.modules.aliases import alias_target
from buildtool.store.receipt import Receipt

if TYPE_CHECKING:
    import jinja2

    from buildtool.store.modules.publication import Publication

_SECTIONS = {"description": "Description", "usage": "Usage", "examples": "Examples", "citing": "Citing"}
_POINTERS = {
    "homepage": "Homepage",
    "docurls": "Documentation",
    "docpaths": "Documentation",
    "upstream_contacts": "Upstream contact",
    "site_contacts": "Site contact",
}
_TEXTS = (*_SECTIONS, *_POINTERS, "whatis", "modloadmsg", "modunloadmsg", "modluafooter", "modtclfooter", "moduleclass")


def lua_string(text: str) -> str:
    return '"' + re.sub(r'[\\"\x00-\x1f\x7f]', lambda match: _escaped(match[0], "03d"), text) + '"'


def tcl_string(text: str) -> str:
    return '"' + re.sub(r'[\\"$\[\]{}\x00-\x1f\x7f]', lambda match: _escaped(match[0], "03o"), text) + '"'


def _tcl_word(text: str) -> str:
    return tcl_string(text) if text.isascii() else f"[bt_text {tcl_string(text)}]"


def _escaped(character: str, code_format: str) -> str:
    if character == "\n":
        return "\\n"
    return "\\" + (character if character.isprintable() else format(ord(character), code_format))


class ModuleFile(NamedTuple):
    """The module file of one install."""

    layout: Layout
    recipe: Recipe
    receipt: Receipt
    syntax: str
    placement: Placement | None

    def is_current(self, cache: Cache) -> bool:
        if self.recipe.is_alias:
            return alias_target(self.layout, self.recipe.module) == "".join(self._loads)
        # The digest is cached, since loading its library would slow an install with nothing to do.
        stamp = cache.get(("stamp", self.recipe.module), ascii(self._stamped), lambda: self._stamp)
        return stamp in read_module_file(self.layout, self.recipe.module, self.syntax)

    def render(self) -> "Publication":
        """The text for the syntax in use, and for the other one if there is such a file, which would go stale."""
        from buildtool.store.modules.publication import Publication, sealed

        layout, recipe = self.layout, self.recipe
        if recipe.is_alias:
            return Publication({}, "".join(self._loads), self.syntax)
        prefix = layout.prefix(recipe.module)
        texts: dict[str, Any] = {name: recipe.get(name, {"installdir": str(prefix)}) for name in _TEXTS}
        texts["docpaths"] = [str(prefix / path) for path in _listed(texts["docpaths"])]
        pointers = [f" - {title}: {each}" for name, title in _POINTERS.items() for each in _listed(texts[name])]
        sections = {title: "\n".join(_listed(texts[name])).strip() for name, title in _SECTIONS.items()}
        sections["More information"] = "\n".join(pointers)
        extensions = [f"{name}/{version}" for name, version in listed_extensions(recipe) if version]
        sections["Included extensions"] = ", ".join(extensions)
        texts["help"] = "\n\n".join(f"{title}\n{'=' * len(title)}\n{text}" for title, text in sections.items() if text)
        texts["whatis"] = texts["whatis"] or [
            f"Description: {sections['Description']}",
            *(f"{title}: {each}" for title in ("Homepage", "URL") for each in _listed(texts["homepage"])),
            *([f"Extensions: {', '.join(extensions)}"] if extensions else []),
        ]
        opens = self.placement and self.placement.opens and str(layout.modules / self.placement.opens)
        values: dict[str, Any] = {"name": recipe.name, "receipt": self.receipt, "loads": self._loads, "opens": opens}
        searched = {path.variable for path in self.receipt.environment.paths}
        values["defaults"] = {variable: entries for variable, entries in WHEN_UNSET.items() if variable in searched}
        values |= {"extensions": extensions, "prefix": str(prefix)}
        syntaxes = [
            each
            for each in MODULE_EXTENSIONS
            if each == self.syntax or layout.module_file(recipe.module, each).exists()
        ]
        return Publication(
            {each: sealed(template(each).render(**texts, **values, stamp=self._stamp)) for each in syntaxes}
        )

    def publish(self) -> list[str]:
        """Write the module file, and return warnings for the user."""
        from buildtool.store.modules.publication import ModuleFiles

        files, publication = ModuleFiles(self.layout, self.recipe.module), self.render()
        files.draft(publication)
        return files.publish(publication, self.recipe["moduleclass"])

    @property
    def _loads(self) -> tuple[str, ...]:
        if self.placement:
            return self.placement.loads
        return self.receipt.dependencies[-1:] if self.recipe.is_alias else self.receipt.dependencies

    @property
    def _stamp(self) -> str:
        """The stamp in the file's last line. A file without it is truncated, or no longer fits the recipe."""
        return f"{SIGNATURE} ({digest(self._stamped)})"

    @property
    def _stamped(self) -> list[Any]:
        return [self.receipt.id, *(self.recipe[name] for name in _TEXTS)]


@functools.cache
def template(syntax: str) -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = {"Lua": lua_string, "Tcl": _tcl_word}[syntax]
    return environment.get_template(f"module.{syntax.lower()}.j2")


def _listed(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())
