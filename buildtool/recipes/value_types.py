"""The types that a parameter can have."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from buildtool.base.diagnostics import Invalid
from buildtool.base.errors import did_you_mean


class Shape(NamedTuple):
    """A type of value: how messages describe it, and the test for it."""

    description: str
    accepts: Callable[[Any], bool]
    look_into: Callable[[str, Any], object] = lambda subject, value: None
    """Given a value that is not accepted, it may raise an error about just the part that is wrong."""

    def check(self, subject: str, value: Any) -> Any:
        if self.accepts(value):
            return value
        self.look_into(subject, value)
        hint = ""
        if isinstance(value, int | float) and not isinstance(value, bool) and self.accepts("1"):
            hint = "quote it: a number loses its zeros, so 1.10 would mean 1.1"
        elif isinstance(value, tuple) and len(value) == 1 and self.accepts(value[0]):
            hint = "remove the comma after it"
        elif self.accepts([value]):
            hint = "put it in square brackets"
        raise Invalid(f"{subject} must be {self.description}, not {brief(value)}", hint)


def brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def either(*shapes: Shape) -> Shape:
    return Shape(" or ".join(s.description for s in shapes), lambda value: any(s.accepts(value) for s in shapes))


def one_of(*choices: str) -> Shape:
    return Shape("one of " + ", ".join(map(repr, choices)), lambda value: value in choices)


def list_of(description: str, item: Shape) -> Shape:
    return Shape(
        description,
        lambda value: isinstance(value, (list, tuple)) and all(map(item.accepts, value)),
        lambda subject, value: [item.look_into(subject, each) for each in value] if LIST.accepts(value) else None,
    )


def dictionary_of(description: str, key: Shape, item: Shape) -> Shape:
    return Shape(
        description,
        lambda value: isinstance(value, dict) and all(key.accepts(k) and item.accepts(v) for k, v in value.items()),
    )


def record(keys: dict[str, Shape], *required: str) -> Shape:
    """A dictionary with known keys."""

    def accepts(value: Any) -> bool:
        return (
            isinstance(value, dict)
            and all(key in keys and keys[key].accepts(value[key]) for key in value)
            and value.keys() >= {*required}
        )

    def look_into(subject: str, value: Any) -> None:
        if isinstance(value, dict):
            check_keys(subject, value, keys)
            for key, item in value.items():
                keys[key].check(f"'{key}'", item)

    with_keys = f" with {' and '.join(map(repr, required))}" if required else ""
    return Shape(f"a dictionary{with_keys}", accepts, look_into)


def matching(description: str, pattern: str) -> Shape:
    return Shape(description, lambda value: isinstance(value, str) and re.fullmatch(pattern, value) is not None)


def check_keys(subject: str, value: dict[Any, Any], known: Collection[str]) -> None:
    for key in value:
        if key not in known:
            hint = did_you_mean(str(key), known, otherwise=f"the keys are {', '.join(known)}")
            raise Invalid(f"unknown key {brief(key)} in {subject}", hint, near=str(key))


ANYTHING = Shape("anything", lambda value: True)
NOTHING = Shape("None", lambda value: value is None)
# A NUL cannot stand in a command or an environment, and half a surrogate pair cannot be written to a file.
TEXT = Shape(
    "text",
    lambda value: (
        isinstance(value, str) and "\0" not in value and (value.isascii() or not re.search("[\ud800-\udfff]", value))
    ),
)
FLAG = Shape("True or False", lambda value: isinstance(value, bool))
COUNT = Shape("a whole number", lambda value: isinstance(value, int) and value >= 0)
LIST = Shape("a list", lambda value: isinstance(value, (list, tuple)))
TEXTS = list_of("a list of texts", TEXT)
TEXT_OR_TEXTS = either(TEXT, TEXTS)
DICTIONARY = Shape("a dictionary", lambda value: isinstance(value, dict) and all(map(TEXT.accepts, value)))
VARIABLE = matching("a variable's name", r"(?!\d)([A-Za-z0-9_]|%\(\w+\)s)+")
PATH_PART = matching(
    "up to 100 letters, digits and '._+-', starting with a letter or digit", r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}"
)
"""A name or a version. These are restricted because they become directories and words in shell commands."""
AFFIX = matching("up to 100 letters, digits and '._+-'", r"[A-Za-z0-9._+-]{0,100}")
