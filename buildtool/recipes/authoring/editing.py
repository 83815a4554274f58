"""Write checksums into a recipe's text, and change nothing else in it: not its quotes, line ends or byte-order mark."""

import ast
import codecs
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.extensions import Part, parts_of
from buildtool.recipes.inputs import Source, checksum_positions
from buildtool.recipes.language.evaluator import parse
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import fill

_WIDTH = 120
_INDENT = "    "


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def with_checksums(recipe: Recipe, saved: bytes, wanted: Mapping[Source, str]) -> bytes:
    """`saved` is the file as it is on disk."""
    editor = _Editor(recipe, saved, wanted)
    edits = dict.fromkeys(edit for part in parts_of(recipe) if wanted.keys() & part.files for edit in editor.edit(part))
    return _edited(saved, edits)


def with_wheels(recipe: Recipe, saved: bytes, wheels: Mapping[str, str]) -> bytes:
    lines = "".join(f"{_INDENT}({name!r},\n{_INDENT} {checksum!r}),\n" for name, checksum in wheels.items())
    return _edited(saved, [_Editor(recipe, saved, {}).assign("wheels", f"[\n{lines}]", after="requirements")])


def _edited(saved: bytes, edits: Iterable[_Edit]) -> bytes:
    newline = "\r\n" if b"\r\n" in saved else "\n"
    for start, end, text in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        saved = saved[:start] + text.replace("\n", newline).encode() + saved[end:]
    return saved


class _Editor:
    def __init__(self, recipe: Recipe, saved: bytes, wanted: Mapping[Source, str]) -> None:
        self._recipe, self._saved, self._wanted = recipe, saved, wanted
        mark = len(codecs.BOM_UTF8) if saved.startswith(codecs.BOM_UTF8) else 0
        self._lines = saved[mark:].splitlines(keepends=True)
        self._starts = list(itertools.accumulate(map(len, self._lines), initial=mark))
        self._statements = parse(recipe.file).body

    def edit(self, part: Part) -> Iterator[_Edit]:
        written = fill(part.values.get("checksums", ()), part.templates)
        node = self._option(part) if part.parameter else self._literal("checksums")
        if isinstance(node, ast.List | ast.Tuple) and len(node.elts) == len(written):
            yield from (
                self._edit_list(part, node, written) if written else [_Edit(*self._span(node), self._list(part, node))]
            )
        elif not written:
            yield self._add_option(part) if part.parameter else self._add_parameter(part)
        else:  # The list is computed. A checksum that stands in the text can still be replaced.
            yield from (self._replace_text(file, 0, len(self._saved)) for file in part.files if file in self._wanted)

    def assign(self, parameter: str, text: str, *, after: str) -> _Edit:
        if node := self._literal(parameter):
            return _Edit(*self._span(node), text)
        if parameter in self._recipe.values:
            raise RecipeError(self._recipe.describe(parameter, f"'{parameter}' is computed, so bt cannot write it"))
        end = self._line_end([each for each in self._statements if after in _assigned(each)][-1])
        return _Edit(end, end, f"\n{parameter} = {text}")

    def _edit_list(self, part: Part, node: ast.List | ast.Tuple, written: Any) -> Iterator[_Edit]:
        names = [file.filename for file in part.files]
        multiline = node.elts[0].lineno > node.lineno or node.elts[0].lineno != node.elts[-1].lineno
        gap = f",\n{self._indent(node.elts[-1], aligned=True)}" if multiline else ", "
        appended = []
        for file, position in zip(part.files, checksum_positions(names, written), strict=True):
            if file not in self._wanted:
                continue
            entry = self._entry(file, self._indent(node.elts[-1], aligned=True) if multiline else None)
            if position is None:
                appended.append(entry)
            elif file.checksums:
                yield self._replace_text(file, *self._span(node.elts[position]))
            elif isinstance(written[position], dict) and written[position].keys() & set(names) - {file.filename}:
                start = self._span(node.elts[position])[0]
                yield _Edit(start, start, entry + gap)
            else:  # None, an MD5 sum, or the checksum of a file that the recipe no longer has.
                yield _Edit(*self._span(node.elts[position]), entry)
        if appended:
            yield from self._append(node, node.elts[-1], gap, gap.join(appended))

    def _append(self, container: ast.expr, last: ast.expr, gap: str, text: str) -> Iterator[_Edit]:
        """A comment after the last item stays with that item."""
        end = self._span(last)[1]
        if "\n" not in gap or container.end_lineno == last.end_lineno:
            yield _Edit(end, end, gap + text)
            return
        line_end = self._line_end(last)
        if not self._saved[end:line_end].lstrip().startswith(b","):
            yield _Edit(end, end, ",")
        yield _Edit(line_end, line_end, f"{gap[1:]}{text},")

    def _add_parameter(self, part: Part) -> _Edit:
        inputs = [
            each
            for each in self._statements
            if _assigned(each) & {"sources", "patches", *self._recipe.declarations.source_lists}
        ]
        end = self._line_end((inputs or self._statements)[-1])
        return _Edit(end, end, f"\nchecksums = {self._list(part, None)}")

    def _add_option(self, part: Part) -> _Edit:
        entry = self._entry_of(part)
        if entry and len(entry.elts) == 2:
            end, indent = self._span(entry.elts[1])[1], self._indent(entry)
            return _Edit(
                end, end, f", {{\n{indent}{_INDENT}'checksums': {self._list(part, entry, _INDENT)},\n{indent}}}"
            )
        if not (entry and isinstance(options := entry.elts[-1], ast.Dict)):
            raise self._by_hand(next(file for file in part.files if file in self._wanted))
        if options.values and options.keys[-1]:
            end = self._span(options.values[-1])[1]
            gap = f",\n{self._indent(options.keys[-1])}" if options.keys[-1].lineno > options.lineno else ", "
            return _Edit(end, end, f"{gap}'checksums': {self._list(part, options.keys[-1])}")
        start = self._span(options)[0] + 1
        return _Edit(start, start, f"'checksums': {self._list(part, entry)}" + ", " * bool(options.values))

    def _list(self, part: Part, beside: ast.expr | None, deeper: str = "") -> str:
        if len(part.files) == 1:
            return repr([self._wanted[part.files[0]]])
        indent = (self._indent(beside) if beside else "") + deeper
        entries = (self._entry(file, indent + _INDENT) if file in self._wanted else "None" for file in part.files)
        return "[\n" + "".join(f"{indent}{_INDENT}{entry},\n" for entry in entries) + f"{indent}]"

    def _entry(self, file: Source, indent: str | None) -> str:
        text = repr({file.filename: self._wanted[file]})
        return text if indent is None or len(indent + text) < _WIDTH else text.replace(": ", f":\n{indent} ")

    def _replace_text(self, file: Source, start: int, end: int) -> _Edit:
        if not file.checksums or (found := self._saved.lower().find(file.checksums[0].encode(), start, end)) < 0:
            raise self._by_hand(file)
        return _Edit(found, found + len(file.checksums[0]), self._wanted[file])

    def _by_hand(self, file: Source) -> RecipeError:
        message = f"the checksum of {file.filename} belongs in a value that is computed, so bt cannot write it"
        return RecipeError(self._recipe.describe("checksums", message, f"add it yourself: {self._wanted[file]}"))

    def _literal(self, parameter: str) -> ast.expr | None:
        """The value of a parameter that is assigned once."""
        match [each for each in self._statements if parameter in _assigned(each)]:
            case [ast.Assign([ast.Name()], value)]:
                return value
        return None

    def _entry_of(self, part: Part) -> ast.Tuple | ast.List | None:
        lists = [
            each.value
            for each in self._statements
            if isinstance(each, ast.Assign | ast.AugAssign) and part.parameter in _assigned(each)
        ]
        entries = [entry for each in lists if isinstance(each, ast.List) for entry in each.elts]
        entry = entries[part.position] if len(entries) == len(self._recipe.values[part.parameter]) else None
        return entry if isinstance(entry, ast.Tuple | ast.List) else None

    def _option(self, part: Part) -> ast.expr | None:
        if (entry := self._entry_of(part)) and isinstance(options := entry.elts[-1], ast.Dict):
            for key, value in zip(options.keys, options.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == "checksums":
                    return value
        return None

    def _span(self, node: Any) -> tuple[int, int]:
        return self._starts[node.lineno - 1] + node.col_offset, self._starts[node.end_lineno - 1] + node.end_col_offset

    def _line_end(self, node: Any) -> int:
        return int(self._starts[node.end_lineno - 1] + len(self._lines[node.end_lineno - 1].rstrip(b"\r\n")))

    def _indent(self, node: ast.expr, *, aligned: bool = False) -> str:
        line = self._lines[node.lineno - 1]
        own = line[: len(line) - len(line.lstrip())].decode()
        return own.ljust(node.col_offset) if aligned else own


def _assigned(statement: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
