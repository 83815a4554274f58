"""The operators, methods and functions that a recipe may use, each charged to a budget before it runs."""

import ast
import operator
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from buildtool.base.diagnostics import Invalid
from buildtool.base.errors import did_you_mean
from buildtool.recipes.language.limits import ITEM_BYTES, MAX_INTEGER_BITS, Budget

_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitOr: operator.or_,
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}
UNARY: dict[type, Callable[[Any], Any]] = {ast.Not: operator.not_, ast.USub: operator.neg, ast.UAdd: operator.pos}

_METHODS: dict[type, str] = {
    str: "capitalize count endswith find format index isalnum isalpha isdigit join ljust lower lstrip partition "
    "removeprefix removesuffix replace rfind rjust rpartition rsplit rstrip split splitlines startswith strip "
    "title upper zfill",
    list: "append copy count extend index insert pop remove reverse sort",
    tuple: "count index",
    dict: "copy get items keys pop setdefault update values",
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(abs, all, any, bool, chr, dict, enumerate, float, int, len, list),
        *(max, min, ord, range, reversed, sorted, str, tuple, zip),
    )
}
_PERCENT_WIDTH = re.compile(r"[%)][-+ #0]*+(\d*+|\*)(?:\.(\d++|\*))?")


def _size(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
    return len(value) * ITEM_BYTES if isinstance(value, list | tuple | dict) else 0


def bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
        raise Invalid(f"a number is larger than the limit of {MAX_INTEGER_BITS} bits")
    if isinstance(value, complex | bytes) or value is ...:
        raise Invalid("a recipe holds only text, numbers, True, False, None, lists, tuples and dictionaries")
    return value


def binary(budget: Budget, op: ast.operator, left: Any, right: Any) -> Any:
    kind = type(op)
    if kind not in _BINARY:
        raise Invalid("this operator is not allowed in a recipe")
    if kind is ast.Mod and isinstance(left, str):
        _charge_percent_format(budget, left, right)
    elif kind is ast.Mult:
        sequence, times = (right, left) if isinstance(left, int) else (left, right)
        budget.allocate(_size(sequence) * times if isinstance(times, int) else 0)
    elif kind is ast.Pow and isinstance(right, int) and right > MAX_INTEGER_BITS:
        raise Invalid(f"a number is larger than the limit of {MAX_INTEGER_BITS} bits")
    else:
        budget.allocate(_size(left) + _size(right))
    return bounded(_BINARY[kind](left, right))


def _charge_percent_format(budget: Budget, template: str, values: Any) -> None:
    repeats = template.count("%") if isinstance(values, dict) else 1
    budget.allocate(len(template) + budget.weigh(values) * repeats)
    for widths in _PERCENT_WIDTH.findall(template):
        for width in filter(None, widths):
            if width == "*":
                raise Invalid("a width of '*' is not allowed in a recipe")
            budget.allocate(int(width))


def format_value(budget: Budget, value: Any, conversion: str | None, spec: str) -> str:
    budget.allocate(budget.weigh(value) + sum(int(width) for width in re.findall(r"\d+", spec)))
    return format(string.Formatter().convert_field(value, conversion), spec)


class _Formatter(string.Formatter):
    """`str.format`, but for fields such as `{0.__class__}`, which would reach into the interpreter."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "." in re.sub(r"\[[^\]]*\]", "", field_name):
            raise Invalid(f"the format field '{field_name}' reads an attribute, which a recipe may not do")
        self._budget.step()
        value, key = super().get_field(field_name, args, kwargs)
        self._budget.weigh(value)
        return value, key

    def format_field(self, value: Any, format_spec: str) -> str:
        return format_value(self._budget, value, None, format_spec)


def call_method(budget: Budget, owner: Any, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    allowed = _METHODS.get(type(owner), "").split()
    if name not in allowed:
        raise Invalid(f"a recipe cannot call '{name}' on a {type(owner).__name__}", did_you_mean(name, allowed))
    if name == "format":
        budget.allocate(len(owner))
        return _Formatter(budget).vformat(owner, args, keywords)
    budget.weigh([args, keywords])
    if name not in ("append", "extend", "get", "setdefault", "update"):
        budget.weigh(owner)
    match name, args:
        case "join", [str() | list() | tuple() | dict() as parts]:
            budget.allocate(len(owner) * len(parts))
        case "replace", [str(old), str(new), *_]:
            budget.allocate(owner.count(old) * len(new))
        case "ljust" | "rjust" | "zfill", [int(width), *_]:
            budget.allocate(width)
        case "extend", [str(characters)]:
            budget.allocate(len(characters) * ITEM_BYTES)
    result = getattr(owner, name)(*args, **keywords)
    if name in ("items", "keys", "values"):
        return list(result)
    if name in ("split", "rsplit", "splitlines"):
        budget.allocate(_size(result))
    return result


def call_function(budget: Budget, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    if name != "len":
        budget.weigh([args, keywords])
    if name in ("enumerate", "list", "reversed", "sorted", "tuple", "zip"):
        budget.allocate(sum(len(arg) for arg in args if isinstance(arg, str)) * ITEM_BYTES)
    result = FUNCTIONS[name](*args, **keywords)
    if isinstance(result, range):
        budget.step(max(0, (result.stop - result.start) // result.step))
    return list(result) if name in ("enumerate", "range", "reversed", "zip") else bounded(result)
