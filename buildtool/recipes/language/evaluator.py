"""Evaluate a recipe from its syntax tree. Nothing in it is executed, so reading one is safe."""

import ast
import functools
import warnings
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple

from buildtool.base.diagnostics import Invalid, Place, RecipeError, RecipeFile
from buildtool.base.errors import did_you_mean
from buildtool.recipes.language import operations
from buildtool.recipes.language.limits import ITEM_BYTES, Budget

_IS_DATA = "a recipe is data; put commands in a parameter such as 'preconfigopts'"
_CONSTRUCTS = {
    "Import": "'import'",
    "ImportFrom": "'import'",
    "FunctionDef": "defining a function",
    "Lambda": "defining a function",
    "ClassDef": "defining a class",
    "While": "'while'",
    "With": "'with'",
    "Try": "'try'",
    "Attribute": "reading an attribute",
}


class Evaluation(NamedTuple):
    values: dict[str, Any]
    places: dict[str, Place]
    """Where each name was first assigned."""
    variables: set[str]
    """The names that the recipe itself reads or loops over."""


def evaluate(file: RecipeFile, constants: Mapping[str, Any]) -> Evaluation:
    return _Evaluator(file, constants).run(parse(file))


@functools.lru_cache(maxsize=1)
def parse(file: RecipeFile) -> ast.Module:
    if "\0" in file.text:
        line = file.text.count("\n", 0, file.text.index("\0")) + 1
        raise file.error(Place(line, 0, 1), "the file holds a NUL byte", "save it as UTF-8 text")
    try:
        with warnings.catch_warnings(action="ignore"):  # Shell commands are full of escapes such as '\.'.
            return ast.parse(file.text)
    except SyntaxError as error:
        place = Place(error.lineno or 1, max((error.offset or 1) - 1, 0), 1)
        raise file.error(place, error.msg, _retype(error.msg)) from None
    except (RecursionError, MemoryError):
        raise file.error(None, "an expression is nested deeper than the parser's limit") from None


def _retype(complaint: str) -> str:
    if any(f"U+{code}" in complaint for code in ("2018", "2019", "201C", "201D")):
        return "use straight quotes: ' or \""
    return "retype it as a plain space, or delete it" if "non-printable" in complaint else ""


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


class _Evaluator:
    def __init__(self, file: RecipeFile, constants: Mapping[str, Any]) -> None:
        self._file = file
        self._constants = constants
        self._budget = Budget()
        self._values: dict[str, Any] = {}
        self._targets: dict[str, ast.Name] = {}
        self._variables: set[str] = set()
        self._lines = file.text.split("\n")

    def run(self, module: ast.Module) -> Evaluation:
        for statement in module.body:
            try:
                self._visit(statement)
            except (_Break, _Continue):
                raise self._located(statement, Invalid("'break' and 'continue' belong in a loop")) from None
            except RecursionError:
                raise self._located(statement, Invalid("this is nested deeper than the evaluator's limit")) from None
        for name, value in self._values.items():
            try:
                self._budget.weigh(value)
            except Invalid as invalid:
                raise self._located(self._targets[name], invalid) from None
        return Evaluation(
            self._values, {name: self._place(self._targets[name]) for name in self._values}, self._variables
        )

    def _visit(self, node: Any) -> Any:
        if type(node) is ast.Constant and type(node.value) is str:
            self._budget.steps -= 1  # Most nodes are strings; the node above checks what is left.
            return node.value
        try:
            self._budget.step()
            return _HANDLERS[type(node)](self, node)
        except Invalid as invalid:
            raise self._located(node, invalid) from None
        except KeyError as error:
            raise self._located(node, Invalid(f"there is no key {error}")) from None
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            raise self._located(node, Invalid(str(error))) from None

    def _place(self, node: Any) -> Place:
        line = self._lines[node.lineno - 1]
        start, end = node.col_offset, node.end_col_offset if node.end_lineno == node.lineno else len(line)
        if not line.isascii():  # The parser counts bytes.
            start, end = (len(line.encode()[:offset].decode(errors="ignore")) for offset in (start, end))
        return Place(node.lineno, start, end - start)

    def _located(self, node: ast.AST, invalid: Invalid) -> RecipeError:
        return self._file.error(self._place(node), invalid.message, invalid.hint)

    def _refuse(self, node: ast.AST) -> Any:
        raise Invalid(f"{_CONSTRUCTS.get(type(node).__name__, 'this')} is not allowed in a recipe", _IS_DATA)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._visit(statement)

    def _store(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name():
                self._values[target.id] = value
                self._targets.setdefault(target.id, target)
            case ast.Subscript(container, ast.Slice()):
                self._refuse(target)
            case ast.Subscript(container, key):
                self._visit(container)[self._key(key)] = value
            case ast.Tuple(parts) | ast.List(parts):
                if len(parts) != len(value):
                    raise Invalid(f"{len(value)} values cannot be unpacked into {len(parts)} names")
                for part, item in zip(parts, list(value), strict=True):
                    self._store(part, item)
            case _:
                self._refuse(target)

    def _key(self, node: ast.expr) -> Any:
        key = self._visit(node)
        self._budget.weigh(key)
        return key

    def _each(self, target: ast.expr, iterable: ast.expr) -> Iterator[None]:
        self._variables.update(_names(target))
        items = self._visit(iterable)
        for item in list(items) if isinstance(items, dict) else items:
            self._budget.step()
            self._store(target, item)
            yield

    def _comprehend(self, loops: list[ast.comprehension], produce: Callable[[], Any]) -> list[Any]:
        def results(depth: int) -> Iterator[Any]:
            loop = loops[depth]
            for _ in self._each(loop.target, loop.iter):
                if all(self._visit(condition) for condition in loop.ifs):
                    yield from results(depth + 1) if depth + 1 < len(loops) else (produce(),)

        # A comprehension's names are its own: `[... for name in ...]` leaves the package's name alone.
        own = {name for loop in loops for name in _names(loop.target)}
        outer = {name: self._values[name] for name in own if name in self._values}
        produced = list(results(0))
        for name in own - outer.keys():
            self._values.pop(name, None)
            self._targets.pop(name, None)
        self._values.update(outer)
        return produced

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            if type(node) is ast.Starred:
                items += operations.call_function(self._budget, "list", [self._visit(node.value)], {})
            else:
                items.append(self._visit(node))
        return items

    def _lookup(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        if name in self._constants:
            return copy(self._constants[name])
        hint = did_you_mean(name, [*self._values, *self._constants, "True", "False", "None"])
        raise Invalid(f"'{name}' is not defined", hint or "if it is text, put it in quotes")

    def on_assign(self, node: ast.Assign) -> None:
        value = self._visit(node.value)
        for target in node.targets:
            self._store(target, value)

    def on_augassign(self, node: ast.AugAssign) -> None:
        target = node.target
        current = self._lookup(target.id) if isinstance(target, ast.Name) else self._visit(target)
        operand = self._visit(node.value)
        if isinstance(current, list) and isinstance(node.op, ast.Add):
            operations.call_method(self._budget, current, "extend", [operand], {})
        else:
            self._store(target, operations.binary(self._budget, node.op, current, operand))

    def on_expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.Compare):
            raise Invalid("this comparison has no effect", "to set a parameter, use a single '='")
        self._visit(node.value)

    def on_annassign(self, node: ast.AnnAssign) -> None:
        raise Invalid("a parameter is set with '=', not ':'")

    def on_pass(self, node: ast.Pass) -> None:
        pass

    def on_break(self, node: ast.Break) -> None:
        raise _Break

    def on_continue(self, node: ast.Continue) -> None:
        raise _Continue

    def on_if(self, node: ast.If) -> None:
        self._block(node.body if self._visit(node.test) else node.orelse)

    def on_for(self, node: ast.For) -> None:
        for _ in self._each(node.target, node.iter):
            try:
                self._block(node.body)
            except _Continue:
                continue
            except _Break:
                return
        self._block(node.orelse)

    def on_constant(self, node: ast.Constant) -> Any:
        return operations.bounded(node.value)

    def on_name(self, node: ast.Name) -> Any:
        self._variables.add(node.id)
        return self._lookup(node.id)

    def on_list(self, node: ast.List) -> Any:
        return self._items(node.elts)

    def on_tuple(self, node: ast.Tuple) -> Any:
        return tuple(self._items(node.elts))

    def on_set(self, node: ast.Set) -> Any:
        # A list in the order written: a real set would give another order, and digest, in every run.
        items = self._items(node.elts)
        self._budget.weigh(items)
        return list(dict.fromkeys(items))

    def on_dict(self, node: ast.Dict) -> Any:
        result: dict[Any, Any] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                operations.call_method(self._budget, result, "update", [self._visit(value)], {})
            else:
                evaluated = self._key(key)
                result[evaluated] = self._visit(value)
        return result

    def on_listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        return self._comprehend(node.generators, lambda: self._visit(node.elt))

    on_generatorexp = on_listcomp

    def on_dictcomp(self, node: ast.DictComp) -> Any:
        return dict(self._comprehend(node.generators, lambda: (self._key(node.key), self._visit(node.value))))

    def on_joinedstr(self, node: ast.JoinedStr) -> Any:
        return operations.call_method(self._budget, "", "join", [self._items(node.values)], {})

    def on_formattedvalue(self, node: ast.FormattedValue) -> Any:
        value = self._visit(node.value)
        spec = self._visit(node.format_spec) if node.format_spec else ""
        return operations.format_value(self._budget, value, chr(node.conversion) if node.conversion > 0 else None, spec)

    def on_binop(self, node: ast.BinOp) -> Any:
        return operations.binary(self._budget, node.op, self._visit(node.left), self._visit(node.right))

    def on_unaryop(self, node: ast.UnaryOp) -> Any:
        if type(node.op) not in operations.UNARY:
            self._refuse(node)
        return operations.UNARY[type(node.op)](self._visit(node.operand))

    def on_boolop(self, node: ast.BoolOp) -> Any:
        for operand in node.values:
            value = self._visit(operand)
            if bool(value) == isinstance(node.op, ast.Or):
                break
        return value

    def on_compare(self, node: ast.Compare) -> Any:
        left = self._key(node.left)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = self._key(comparator)
            if not operations.COMPARISONS[type(op)](left, right):
                return False
            left = right
        return True

    def on_ifexp(self, node: ast.IfExp) -> Any:
        return self._visit(node.body if self._visit(node.test) else node.orelse)

    def on_subscript(self, node: ast.Subscript) -> Any:
        container, key = self._visit(node.value), node.slice
        if not isinstance(key, ast.Slice):
            return container[self._key(key)]
        bounds = [self._visit(bound) if bound else None for bound in (key.lower, key.upper, key.step)]
        part = container[slice(*bounds)]
        self._budget.allocate(len(part) * (1 if isinstance(part, str) else ITEM_BYTES))
        return part

    def on_call(self, node: ast.Call) -> Any:
        match node.func:
            case ast.Attribute(owner, name):
                return operations.call_method(self._budget, self._visit(owner), name, *self._arguments(node))
            case ast.Name(name) if name in operations.FUNCTIONS:
                return operations.call_function(self._budget, name, *self._arguments(node))
            case ast.Name(name):
                raise Invalid(f"calling '{name}' is not allowed in a recipe", _IS_DATA)
        raise Invalid("this cannot be called", "is a comma missing?")

    def _arguments(self, node: ast.Call) -> tuple[list[Any], dict[str, Any]]:
        args = self._items(node.args)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self._visit(keyword.value)
            keywords.update({keyword.arg: value} if keyword.arg else value)
        return args, keywords


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _names(part)]
    return [target.id] if isinstance(target, ast.Name) else []


_HANDLERS: dict[type, Callable[[_Evaluator, Any], Any]] = {
    kind: getattr(_Evaluator, f"on_{kind.__name__.lower()}", _Evaluator._refuse)
    for kind in (*ast.stmt.__subclasses__(), *ast.expr.__subclasses__())
}
