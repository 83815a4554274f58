"""Amounts of memory as recipes write them."""

import re

MEMORY = r"(?i)(\d{1,9}(?:\.\d{1,3})?) ?([KMGT])(?:i?B)?"
"""The pattern of an amount such as 32G. Every unit is a power of 1024, as for Slurm and Spark."""


def bytes_of(amount: str) -> int:
    found = re.fullmatch(MEMORY, amount)
    assert found
    return int(float(found[1]) * 1024 ** (1 + "KMGT".index(found[2].upper())))
