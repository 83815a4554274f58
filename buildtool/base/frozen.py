"""Values with named fields that cannot change. `dataclasses` is too slow to load for a quick command."""

from typing import Any, ClassVar, Self, dataclass_transform, get_origin


@dataclass_transform(frozen_default=True)
class Frozen:
    FIELDS: ClassVar[dict[str, Any]] = {}
    """The type of each field, in order."""
    _required: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        own = {name: kind for name, kind in cls.__annotations__.items() if "ClassVar" not in repr(get_origin(kind))}
        cls.FIELDS = cls.FIELDS | own
        cls._required = frozenset(name for name in cls.FIELDS if not hasattr(cls, name))

    def __init__(self, *values: Any, **named: Any) -> None:
        named.update(zip(self.FIELDS, values, strict=False))
        if len(values) > len(self.FIELDS) or not self._required <= named.keys() <= self.FIELDS.keys():
            raise TypeError(f"{type(self).__name__} has the fields {', '.join(self.FIELDS)}")
        vars(self).update(named)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.FIELDS}

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self.fields() | changes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.fields() == other.fields()

    def __hash__(self) -> int:
        return hash(tuple(self.fields().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.fields()})"


def as_plain(value: Any) -> Any:
    """The value converted to dictionaries and lists, at any depth."""
    if isinstance(value, Frozen | dict):
        return {key: as_plain(item) for key, item in (value if isinstance(value, dict) else value.fields()).items()}
    return list(map(as_plain, value)) if isinstance(value, tuple | list) else value
