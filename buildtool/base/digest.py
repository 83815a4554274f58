"""A short digest of a value. Stored digests come from `ascii(value)`, so a value's types and their names count."""

from typing import Any


def digest(value: Any) -> str:
    import hashlib

    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
