"""Values kept on disk as JSON, each with the version of its format."""

import functools
import json
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Self

from buildtool.base.errors import UsageError
from buildtool.base.files import write_whole
from buildtool.base.frozen import Frozen, as_plain


class Damaged(UsageError):
    pass


class TooNew(UsageError):
    pass


class Stored(Frozen):
    """A record that is stored as JSON.

    A field that is added later needs a default; any other change needs a new FORMAT and a migration.
    """

    FORMAT: ClassVar[int]

    def to_json(self, indent: int | None = 1) -> str:
        return json.dumps({"format": self.FORMAT, **as_plain(self)}, indent=indent)

    def write(self, path: Path) -> None:
        write_whole(path, self.to_json() + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with open(path, "rb", buffering=0) as file:
                data = json.loads(file.read())
            if data["format"] > cls.FORMAT:
                raise TooNew(f"{path} has format {data['format']}, and this bt reads up to {cls.FORMAT}: upgrade bt")
            return typing.cast(Self, _loader(typing.cast(Any, cls))(data))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise Damaged(f"{path} is damaged ({error})") from None


def from_plain(kind: Any, value: Any) -> Any:
    """Parsed JSON as a value of a type. Raises TypeError or ValueError if it has another form."""
    return _loader(kind)(value)


@functools.cache
def _loader(kind: Any) -> Callable[[Any], Any]:
    """A function that checks parsed JSON and converts it to `kind`.

    It is cached, since a site has thousands of receipts.
    """
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        inner = _loader(arguments[0])
        return lambda value: None if value is None else inner(value)
    if origin is tuple:
        inner = _loader(arguments[0])
        return lambda value: tuple(map(inner, value)) if type(value) is list else _refuse(value)
    if origin is dict:
        inner = _loader(arguments[1])
        return lambda value: {key: inner(item) for key, item in value.items()}
    if origin is typing.Literal:
        return lambda value: value if value in arguments else _refuse(value)
    if issubclass(kind, Frozen):
        fields = {name: _loader(field) for name, field in kind.FIELDS.items()}
        return lambda value: kind(**{name: fields[name](item) for name, item in value.items() if name in fields})
    if hasattr(kind, "_fields"):
        items = list(map(_loader, typing.get_type_hints(kind).values()))
        return lambda value: kind(*(load(item) for load, item in zip(items, value, strict=True)))
    kinds = (kind, int) if kind is float else (kind,)
    return lambda value: value if type(value) in kinds else _refuse(value)


def _refuse(value: Any) -> NoReturn:
    raise TypeError(f"unexpected value {value!r:.40}")
