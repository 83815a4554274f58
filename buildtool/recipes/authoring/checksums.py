"""Write checksums into a recipe's text."""

import ast
from collections.abc import Mapping
from typing import Any

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.authoring.editor import INDENT, Editor
from buildtool.recipes.extensions import Part, parts_of
from buildtool.recipes.inputs import Source, checksum_positions
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import fill

_WIDTH = 120


def with_checksums(recipe: Recipe, saved: bytes, wanted: Mapping[Source, str]) -> bytes:
    """The file's content `saved`, with each of the `wanted` checksums where a person would write it."""
    editor = Editor(recipe, saved)
    writer = _ChecksumWriter(recipe, editor, wanted)
    for part in _parts_concerned(recipe, wanted):
        writer.write(part)
    return editor.result()


def with_checksums_at_end(recipe: Recipe, saved: bytes, wanted: Mapping[Source, str]) -> bytes:
    """Like `with_checksums`, for lists that are computed: they are assigned once more, at the end of the file."""
    lists: dict[str, list[Any]] = {}
    for part in _parts_concerned(recipe, wanted):
        checksums = [{file.filename: wanted.get(file) or file.checksums or None} for file in part.files]
        if part.parameter:
            entries = lists.setdefault(part.parameter, list(recipe.values[part.parameter]))
            name, version, *options = entries[part.position]
            entries[part.position] = (name, version, dict(*options, checksums=checksums))
        else:
            lists["checksums"] = checksums
    editor = Editor(recipe, saved)
    for parameter, value in lists.items():
        editor.set_last(parameter, repr(value))
    return editor.result()


def _parts_concerned(recipe: Recipe, wanted: Mapping[Source, str]) -> list[Part]:
    return [part for part in parts_of(recipe) if wanted.keys() & part.files]


class _ChecksumWriter:
    def __init__(self, recipe: Recipe, editor: Editor, wanted: Mapping[Source, str]) -> None:
        self._recipe, self._editor, self._wanted = recipe, editor, wanted

    def write(self, part: Part) -> None:
        written = fill(part.values.get("checksums", ()), part.templates)
        node = self._option(part) if part.parameter else self._editor.value_of("checksums")
        if isinstance(node, ast.List | ast.Tuple) and len(node.elts) == len(written):
            if written:
                self._edit_list(part, node, written)
            else:
                self._editor.replace(node, self._list(part, self._editor.indent_of(node)))
        elif written:  # The list is computed. A checksum that stands in the text can still be replaced.
            for file in self._wanted_of(part):
                self._replace(file)
        elif part.parameter:
            self._add_option(part)
        else:
            inputs = ["sources", "patches", *self._recipe.declarations.source_lists]
            self._editor.set("checksums", self._list(part, ""), after=inputs)

    def _wanted_of(self, part: Part) -> list[Source]:
        return [file for file in part.files if file in self._wanted]

    def _edit_list(self, part: Part, node: ast.List | ast.Tuple, written: Any) -> None:
        names = [file.filename for file in part.files]
        first, last = node.elts[0], node.elts[-1]
        indent, separator = None, ", "
        if first.lineno > node.lineno or first.lineno != last.lineno:
            indent = self._editor.indent_of(last).ljust(last.col_offset)
            separator = f",\n{indent}"
        appended = []
        for file, position in zip(part.files, checksum_positions(names, written), strict=True):
            if file not in self._wanted:
                continue
            entry = self._entry(file, indent)
            if position is None:
                appended.append(entry)
            elif file.checksums:
                self._replace(file, within=node.elts[position])
            elif isinstance(written[position], dict) and written[position].keys() & set(names) - {file.filename}:
                self._editor.insert_before(node.elts[position], entry + separator)
            else:  # None, an MD5 sum, or the checksum of a file that the recipe no longer has.
                self._editor.replace(node.elts[position], entry)
        if appended:
            self._editor.append(node, last, separator, separator.join(appended))

    def _add_option(self, part: Part) -> None:
        """Give a component or an extension the option `checksums`."""
        editor, entry = self._editor, self._entry_of(part)
        if entry and len(entry.elts) == 2:
            outer = editor.indent_of(entry)
            inner = outer + INDENT
            editor.insert_after(entry.elts[1], f", {{\n{inner}'checksums': {self._list(part, inner)},\n{outer}}}")
        elif not (entry and isinstance(options := entry.elts[-1], ast.Dict)):
            raise self._by_hand(self._wanted_of(part)[0])
        elif options.keys and (last_key := options.keys[-1]):
            indent = editor.indent_of(last_key)
            separator = f",\n{indent}" if last_key.lineno > options.lineno else ", "
            editor.insert_after(options.values[-1], f"{separator}'checksums': {self._list(part, indent)}")
        else:  # The dictionary is empty, or ends in `**other`.
            separator = ", " if options.values else ""
            editor.prepend(options, f"'checksums': {self._list(part, editor.indent_of(entry))}{separator}")

    def _list(self, part: Part, indent: str) -> str:
        """The text of a new list of checksums that starts on a line with this `indent`."""
        if len(part.files) == 1:
            return repr([self._wanted[part.files[0]]])
        entries = (self._entry(file, indent + INDENT) if file in self._wanted else "None" for file in part.files)
        return "[\n" + "".join(f"{indent}{INDENT}{entry},\n" for entry in entries) + f"{indent}]"

    def _entry(self, file: Source, indent: str | None) -> str:
        """The text of one checksum. With an `indent` it has a line of its own, and is wrapped if that is too long."""
        text = repr({file.filename: self._wanted[file]})
        return text if indent is None or len(indent + text) < _WIDTH else text.replace(": ", f":\n{indent} ")

    def _replace(self, file: Source, within: ast.expr | None = None) -> None:
        if not (file.checksums and self._editor.replace_text(file.checksums[0], self._wanted[file], within=within)):
            raise self._by_hand(file)

    def _by_hand(self, file: Source) -> RecipeError:
        message = f"the checksum of {file.filename} belongs in a value that is computed, so bt cannot write it"
        return RecipeError(self._recipe.diagnostic("checksums", message, f"add it yourself: {self._wanted[file]}"))

    def _entry_of(self, part: Part) -> ast.Tuple | ast.List | None:
        """The part's entry in `components` or `exts_list`, unless that list is computed."""
        statements = self._editor.assignments(part.parameter)
        lists = [each.value for each in statements if isinstance(each, ast.Assign | ast.AugAssign)]
        entries = [entry for each in lists if isinstance(each, ast.List) for entry in each.elts]
        entry = entries[part.position] if len(entries) == len(self._recipe.values[part.parameter]) else None
        return entry if isinstance(entry, ast.Tuple | ast.List) else None

    def _option(self, part: Part) -> ast.expr | None:
        if (entry := self._entry_of(part)) and isinstance(options := entry.elts[-1], ast.Dict):
            for key, value in zip(options.keys, options.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == "checksums":
                    return value
        return None
