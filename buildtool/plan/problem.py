"""Something that stands in a plan's way."""

from typing import NamedTuple


class Problem(NamedTuple):
    kind: str
    message: str
