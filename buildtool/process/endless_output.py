"""Notice a command that asks the same question for ever. A build has no input, so no answer will come."""

import re
import time

_SECONDS_BETWEEN_LOOKS = 0.5
_LOOKS = 10
_TIMES = 1000
"""A command is stopped once `_LOOKS` looks in a row find only the same question, asked `_TIMES` times in all."""
_PROBE = 512
"""The last bytes of the output. Their previous occurrence tells how long the repeated text is."""
_QUESTION = (
    r"(?i)\?\W*$|\by(es)?\W{0,3}(/|\||or)\W{0,3}no?\b|\[(y|n|yes|no)\]|>>> *$|\b(press|hit) \W?(enter|return|any key)"
    r"|\bplease (answer|enter|type|select|choose)\b|^\W*(enter|type|select|choose|do you)\b|\b(choice|password)\W*: *$"
)
_DIAGNOSTIC = r"(?i)\b(warning|note|remark)\b.*:|did you mean"


class QuestionWatch:
    def __init__(self) -> None:
        self._looked_at, self._size_then = time.monotonic(), 0
        self._looks = self._repeated_bytes = 0

    def endless_question(self, tail: bytes, size: int) -> str:
        """The question, once it is clear that it has no end. `tail` is the end of the `size` bytes of output so far."""
        fresh = size - self._size_then
        if not fresh or time.monotonic() - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return ""
        self._looked_at, self._size_then = time.monotonic(), size
        if not (repeated := _repeated_text(tail, fresh)):
            self._looks = self._repeated_bytes = 0
            return ""
        self._looks += 1
        self._repeated_bytes += fresh
        if self._looks < _LOOKS or self._repeated_bytes < _TIMES * len(repeated):
            return ""
        return _question_in(repeated.decode(errors="replace"))


def _repeated_text(tail: bytes, fresh: int) -> bytes:
    """The text of which the last `fresh` bytes are nothing but repeats; empty if there is none."""
    if (previous := tail.rfind(tail[-_PROBE:], 0, len(tail) - 1)) < 0:
        return b""
    period = len(tail) - _PROBE - previous
    stretch = tail[-(fresh + period) :]
    return tail[-period:] if stretch[period:] == stretch[:-period] else b""


def _question_in(text: str) -> str:
    # The text is a loop that was cut anywhere, so it is turned to end where a line or a question does.
    first, end, rest = text.partition("\n" if "\n" in text else "?")
    text = rest + first + end
    lines = [line.strip() for line in text.splitlines() if not re.search(_DIAGNOSTIC, line)]
    return next((line for line in lines if re.search(_QUESTION, line)), "")
