"""The order in which extensions start when several could."""

from collections.abc import Sequence

_CAUTION = 3
"""How many times longer than its estimate a chain of builds is allowed for."""


def latest_starts(seconds: Sequence[float], needs: Sequence[Sequence[int]], slots: int) -> list[float]:
    """For each extension, the time by which it should have started. `needs` names earlier extensions only.

    The listed order is best while there is time, since a build then finds what it does not declare. Only a chain
    that would otherwise end after all the rest is moved forward.
    """
    listed, end = [], 0.0
    for each in seconds:
        listed.append(end)
        end += each / slots
    chain = list(seconds)
    for position in reversed(range(len(seconds))):
        for need in needs[position]:
            chain[need] = max(chain[need], seconds[need] + chain[position])
    return [min(start, end - _CAUTION * length) for start, length in zip(listed, chain, strict=True)]
