"""Results go to standard output; progress and messages go to standard error."""

import os
import sys
from collections.abc import Iterable, Sequence


def say(message: str) -> None:
    from buildtool.base.redaction import Secrets

    say_unmasked(Secrets(os.environ).mask(message))


def say_unmasked(message: str) -> None:
    """Print a message that cannot hold a secret, without the cost of looking for secrets."""
    import contextlib

    with contextlib.suppress(OSError):  # A build goes on when its terminal has gone.
        print(message, file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, default=str))


def print_columns(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    if text := columns(rows, indent):
        print(text)


def columns(rows: Iterable[Sequence[str]], indent: str = "") -> str:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
