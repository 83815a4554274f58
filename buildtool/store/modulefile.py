"""Lua and Tcl module files."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from buildtool.files import write_whole
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import SIGNATURE, read_module_file
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.receipt import Receipt, digest
from buildtool.store.transaction import link_into_class

if TYPE_CHECKING:
    import jinja2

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


def _stamp(recipe: Recipe, receipt: Receipt) -> str:
    """The last line of a module file. It is missing from one that is cut short, or that no longer fits the recipe."""
    return f"{SIGNATURE} ({digest([receipt.id, *(recipe[name] for name in _TEXTS)])})"


def is_current(layout: Layout, recipe: Recipe, receipt: Receipt, syntax: str) -> bool:
    return _stamp(recipe, receipt) in read_module_file(layout, recipe.module, syntax)


def render_module_files(layout: Layout, recipe: Recipe, receipt: Receipt, syntax: str) -> dict[str, str]:
    """The text for the syntax in use, and for the other one if the package has such a file, which would go stale."""
    prefix = layout.prefix(recipe.module)
    texts: dict[str, Any] = {name: recipe.get(name, {"installdir": str(prefix)}) for name in _TEXTS}
    texts["docpaths"] = [str(prefix / path) for path in _listed(texts["docpaths"])]
    pointers = [f" - {title}: {each}" for name, title in _POINTERS.items() for each in _listed(texts[name])]
    sections = {title: "\n".join(_listed(texts[name])).strip() for name, title in _SECTIONS.items()}
    sections["More information"] = "\n".join(pointers)
    texts["help"] = "\n\n".join(f"{title}\n{'=' * len(title)}\n{text}" for title, text in sections.items() if text)
    texts["whatis"] = texts["whatis"] or [
        f"Description: {sections['Description']}",
        f"Homepage: {texts['homepage']}",
        f"URL: {texts['homepage']}",
    ]
    values = {**texts, "name": recipe.name, "receipt": receipt, "stamp": _stamp(recipe, receipt)}
    return {
        each: template(each).render(values)
        for each in MODULE_EXTENSIONS
        if each == syntax or layout.module_file(recipe.module, each).exists()
    }


def republish(layout: Layout, recipe: Recipe, receipt: Receipt, syntax: str) -> None:
    for each, text in render_module_files(layout, recipe, receipt, syntax).items():
        link_into_class(layout, recipe.module, each, recipe["moduleclass"])
        write_whole(layout.module_file(recipe.module, each), text)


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
