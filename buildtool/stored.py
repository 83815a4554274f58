"""Values kept on disk as JSON, each with the version of its format."""

import json
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from buildtool.errors import UsageError
from buildtool.files import write_whole
from buildtool.frozen import Frozen, as_plain


class Damaged(UsageError):
    pass


class TooNew(UsageError):
    pass


class Stored(Frozen):
    """A field that is added later needs a default; any other change needs a new FORMAT and a migration."""

    FORMAT: ClassVar[int]

    def to_json(self, indent: int | None = 1) -> str:
        return json.dumps({"format": self.FORMAT, **as_plain(self)}, indent=indent)

    def write(self, path: Path) -> None:
        write_whole(path, self.to_json() + "\n")

    def with_texts(self, change: Callable[[str], str]) -> Self:
        """A copy with every text in it changed."""

        def changed(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: changed(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(changed, value))
            return change(value) if isinstance(value, str) else value

        return typing.cast(Self, _load(type(self), changed(as_plain(self))))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            data = json.loads(path.read_bytes())
            if data["format"] > cls.FORMAT:
                raise TooNew(f"{path} has format {data['format']}, and this bt reads up to {cls.FORMAT}: upgrade bt")
            return typing.cast(Self, _load(cls, data))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise Damaged(f"{path} is damaged ({error})") from None


def _load(kind: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _load(arguments[0], value)
    if origin is tuple and isinstance(value, list):
        return tuple(_load(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _load(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and issubclass(kind, Frozen):
        return kind(**{name: _load(field, value[name]) for name, field in kind.FIELDS.items() if name in value})
    if value in arguments if origin is typing.Literal else type(value) in (kind, int if kind is float else kind):
        return value
    raise TypeError(f"unexpected value {value!r:.40}")
