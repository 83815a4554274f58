"""The rules of `bt check`: small, named, and each ending in what to do."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.diagnostics import Diagnostic, Place
from buildtool.plan.checks.recipe_checks import checksum_problems, patch_problems, template_problems
from buildtool.recipes.language.evaluator import parse
from buildtool.recipes.parameters import ALTERNATIVE_NAMES
from buildtool.recipes.recipe import Recipe

_WIDTH = 120


class Finding(NamedTuple):
    rule: str
    message: str
    blocks: bool
    """Whether no reviewer could build the recipe, so that a pull request is not opened."""


def file_name_of(recipe: Recipe) -> str:
    return f"{recipe.module.replace('/', '-')}.eb"


def lint(recipe: Recipe, collections: Sequence[Path]) -> Iterator[Finding]:
    for problem in (*checksum_problems(recipe), *patch_problems(recipe, collections)):
        yield Finding(problem.kind, problem.message, blocks=True)
    for problem in template_problems(recipe):
        yield Finding(problem.kind, problem.message, blocks=False)
    for name, rule in _STYLE.items():
        yield from (Finding(name, str(diagnostic), blocks=False) for diagnostic in rule(recipe))


def _file_name(recipe: Recipe) -> Iterator[Diagnostic]:
    if recipe.path.name != (wanted := file_name_of(recipe)):
        yield recipe.diagnostic(
            "name", "other recipes cannot find this one under its file's name", f"rename it {wanted}"
        )


def _sanity_check(recipe: Recipe) -> Iterator[Diagnostic]:
    if recipe.declarations.needs_sanity_check and not (recipe["sanity_check_paths"] or recipe["sanity_check_commands"]):
        yield recipe.diagnostic("easyblock", "nothing checks what it installs", "add 'sanity_check_paths'")


def _line_length(recipe: Recipe) -> Iterator[Diagnostic]:
    place = recipe.places["description"]
    prose = _lines_of(each for each in parse(recipe.file).body if place and each.lineno == place.line)
    for number, line in enumerate(recipe.file.text.split("\n"), 1):
        # An address, or prose, is better left whole.
        if len(line) > _WIDTH and not re.search(r"://|^\s*#", line) and number not in prose:
            yield Diagnostic(
                recipe.file, Place(number, _WIDTH, 1), f"the line has {len(line)} characters", f"wrap it at {_WIDTH}"
            )


def _trailing_space(recipe: Recipe) -> Iterator[Diagnostic]:
    lines = enumerate(recipe.file.text.split("\n"), 1)
    ends = {number: len(line.rstrip()) for number, line in lines if line[-1:].isspace() and line.lstrip()[:1] != "#"}
    if not ends:
        return
    texts = (node for node in ast.walk(parse(recipe.file)) if isinstance(node, ast.Constant))
    for number in sorted(ends.keys() - _lines_of(node for node in texts if node.lineno != node.end_lineno)):
        yield Diagnostic(recipe.file, Place(number, ends[number], 1), "the line ends in white space", "remove it")


def _unused_variable(recipe: Recipe) -> Iterator[Diagnostic]:
    tree = parse(recipe.file)
    own = [
        each for each in _assignments(tree) if each[0].startswith(("local_", "_")) and each[0] not in ALTERNATIVE_NAMES
    ]
    read = _names_read(tree) if own else set()
    yield from (
        Diagnostic(recipe.file, place, f"'{name}' is never used", "remove it")
        for name, place in own
        if name not in read
    )


def _set_twice(recipe: Recipe) -> Iterator[Diagnostic]:
    unread: set[str] = set()
    tree = parse(recipe.file)
    assigned = [name for name, _ in _assignments(tree)]
    if len(set(assigned)) == len(assigned):
        return
    for statement in tree.body:
        unread -= _names_read(statement)
        for name, place in _assignments(ast.Module([statement], [])):
            if name in unread and name in recipe.parameters:
                yield Diagnostic(
                    recipe.file, place, f"this replaces the earlier value of '{name}'", "use '+=', or remove one"
                )
            unread.add(name)


def _names_read(tree: ast.AST) -> set[str]:
    """The names that the code reads. The walk is slow, so a rule asks only when it has something to decide."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _assignments(tree: ast.Module) -> Iterator[tuple[str, Place]]:
    for statement in tree.body:
        if not isinstance(statement, ast.Assign):
            continue
        for target in statement.targets:
            if isinstance(target, ast.Name):
                yield target.id, Place(target.lineno, target.col_offset, len(target.id))


def _lines_of(nodes: Iterable[ast.stmt | ast.expr]) -> set[int]:
    return {line for node in nodes for line in range(node.lineno, (node.end_lineno or 0) + 1)}


_STYLE: dict[str, Callable[[Recipe], Iterator[Diagnostic]]] = {
    "file-name": _file_name,
    "sanity-check": _sanity_check,
    "line-length": _line_length,
    "trailing-space": _trailing_space,
    "unused-variable": _unused_variable,
    "set-twice": _set_twice,
}
