"""What evaluating one recipe may cost. Every limit is far above the largest public recipe."""

from typing import Any

from buildtool.base.diagnostics import Invalid

MAX_STEPS = 1_000_000
MAX_VALUE_BYTES = 64 * 2**20
MAX_NESTING = 50
MAX_INTEGER_BITS = 256
ITEM_BYTES = 64
"""What one item of a list or dictionary is taken to cost."""
_CONTAINERS = (list, tuple, dict)


class Budget:
    def __init__(self) -> None:
        self.steps = MAX_STEPS
        self._bytes = MAX_VALUE_BYTES

    def step(self, count: int = 1) -> None:
        self.steps -= count
        if self.steps < 0:
            raise Invalid(f"evaluating this recipe takes more than the limit of {MAX_STEPS:,} steps")

    def allocate(self, size: int) -> None:
        """Charge for a value before it is made, so that one that is too large never exists."""
        self._bytes -= size if size > 0 else 0
        if self._bytes < 0:
            raise Invalid(f"this recipe's values grow past the limit of {MAX_VALUE_BYTES // 2**20} MiB")

    def weigh(self, value: Any, depth: int = 0) -> int:
        """Charge for reading all of `value`, in which one list may stand many times, and return its size."""
        if type(value) is str:
            self.allocate(len(value))
            return len(value)
        if not isinstance(value, _CONTAINERS):
            return ITEM_BYTES
        if depth >= MAX_NESTING:
            raise Invalid(f"a value is nested deeper than the limit of {MAX_NESTING} levels")
        items = [*value, *value.values()] if isinstance(value, dict) else value
        self.step(len(items))
        text = others = 0
        for item in items:
            if type(item) is str:
                text += len(item)
            else:
                others += self.weigh(item, depth + 1)
        self.allocate(text)
        return text + others + 4 * len(items)
