"""Edit a recipe's text, and keep all else as it is: comments, quotes, layout, line ends and the byte-order mark."""

import ast
import codecs
import itertools
from collections.abc import Collection
from typing import NamedTuple

from buildtool.base.diagnostics import RecipeError
from buildtool.recipes.language.evaluator import parse
from buildtool.recipes.recipe import Recipe

INDENT = "    "
Node = ast.stmt | ast.expr


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class Editor:
    """Collects edits to one recipe. Nodes and offsets always refer to the original text; `result` applies the edits."""

    def __init__(self, recipe: Recipe, saved: bytes) -> None:
        """`saved` is the recipe's text as it is on disk."""
        self._recipe, self._saved = recipe, saved
        mark = len(codecs.BOM_UTF8) if saved.startswith(codecs.BOM_UTF8) else 0
        self._lines = saved[mark:].splitlines(keepends=True)
        self._starts = list(itertools.accumulate(map(len, self._lines), initial=mark))
        self._statements = parse(recipe.file).body
        self._edits: list[_Edit] = []

    def result(self) -> bytes:
        edited = self._saved
        newline = "\r\n" if b"\r\n" in edited else "\n"
        # Extensions that share a default ask for the same edit.
        edits = sorted(dict.fromkeys(self._edits), key=lambda edit: (edit.start, edit.end))
        for start, end, text in reversed(edits):  # Going backwards keeps the earlier offsets valid.
            edited = edited[:start] + text.replace("\n", newline).encode() + edited[end:]
        return edited

    def assignments(self, *names: str) -> list[ast.stmt]:
        """The top-level statements that assign to any of the names."""
        return [statement for statement in self._statements if not _assigned(statement).isdisjoint(names)]

    def value_of(self, parameter: str) -> ast.expr | None:
        """The expression that a parameter is set to, if it is assigned just once."""
        match self.assignments(parameter):
            case [ast.Assign([ast.Name()], value)]:
                return value
        return None

    def indent_of(self, node: Node) -> str:
        """The white space that the node's first line starts with."""
        line = self._lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())].decode()

    def set(self, parameter: str, text: str, *, after: Collection[str]) -> None:
        """Replace a parameter's value, or add the parameter below the last of the parameters `after`."""
        if value := self.value_of(parameter):
            self.replace(value, text)
        elif self._recipe.values.get(parameter):
            raise RecipeError(self._recipe.diagnostic(parameter, f"'{parameter}' is computed, so bt cannot write it"))
        else:
            above = self.assignments(parameter, *after) or self._statements
            self._insert(self._line_end(above[-1]), f"\n{parameter} = {text}")

    def set_last(self, parameter: str, text: str) -> None:
        """Assign a parameter once more at the end of the file, which overrides whatever the recipe computed."""
        self._insert(len(self._saved.rstrip(b"\r\n")), f"\n{parameter} = {text}")

    def replace(self, node: Node, text: str, *, keep_line_numbers: bool = False) -> None:
        self._edits.append(_Edit(*self._span(node), text))
        if keep_line_numbers:
            lost = _last_line(node) - node.lineno - text.count("\n")
            self._insert(self._line_end(node), "\n" * lost)

    def replace_text(self, old: str, new: str, *, within: Node | None = None) -> bool:
        """Replace the first occurrence of `old`, in either case. Returns whether there was one."""
        start, end = self._span(within) if within else (0, len(self._saved))
        wanted = old.encode().lower()
        if (found := self._saved.lower().find(wanted, start, end)) >= 0:
            self._edits.append(_Edit(found, found + len(wanted), new))
        return found >= 0

    def append(self, container: ast.expr, last: ast.expr, separator: str, text: str) -> None:
        """Add items after the `last` one of a list. A comment after that item stays with it."""
        if "\n" not in separator or container.end_lineno == last.end_lineno:
            self.insert_after(last, separator + text)
            return
        line_end = self._line_end(last)
        if not self._saved[self._span(last)[1] : line_end].lstrip().startswith(b","):
            self.insert_after(last, ",")
        self._insert(line_end, f"{separator.removeprefix(',')}{text},")

    def prepend(self, container: ast.List | ast.Dict, text: str) -> None:
        """Add text directly after the opening bracket."""
        self._insert(self._span(container)[0] + 1, text)

    def insert_before(self, node: Node, text: str) -> None:
        self._insert(self._span(node)[0], text)

    def insert_after(self, node: Node, text: str) -> None:
        self._insert(self._span(node)[1], text)

    def _insert(self, offset: int, text: str) -> None:
        self._edits.append(_Edit(offset, offset, text))

    def _span(self, node: Node) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[_last_line(node) - 1] + (node.end_col_offset or 0)

    def _line_end(self, node: Node) -> int:
        index = _last_line(node) - 1
        return self._starts[index] + len(self._lines[index].rstrip(b"\r\n"))


def _last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def _assigned(statement: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
