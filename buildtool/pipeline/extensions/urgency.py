"""The order in which extensions start when several could."""

from collections.abc import Sequence

_MOST_CAUTION = 3
"""How many times longer than its estimate a chain of builds is allowed for, where there are many slots."""
_SLOTS_FOR_CAUTION = 16
"""Each this many slots allow for the estimate once more: a chain that ends late leaves all the others idle."""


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
    caution = min(_MOST_CAUTION, 1 + slots / _SLOTS_FOR_CAUTION)
    return [min(start, end - caution * length) for start, length in zip(listed, chain, strict=True)]
