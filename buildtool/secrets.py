"""Find the secrets around a run, and keep them out of everything that is written or shown."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

MASK = "[redacted]"
_SHORTEST = 4
"""A value shorter than this stands in ordinary text everywhere: masking it would ruin a log and give the value away."""

_SECRET_NAME = (
    r"(?i)(^|_)(\w*PASS(WORD|WD|PHRASE)?|PW|\w+_PWD|\w*SECRETS?|\w*TOKEN|(API|ACCESS|PRIVATE)?KEY|CREDENTIALS?|AUTH|PAT|JWT"
    r"|COOKIE)\d*(_|$)"
)
_NOT_SECRET_NAME = r"(?i)_(FILE|PATH|DIR|SOCK|ID|ENABLED?)$"
_NOT_SECRET_VALUE = ("true", "false", "none", "null")
_PASSWORD_IN_ADDRESS = r"(?:^|://)[^\s/:@]*:([^\s/]+)@|https?://([^\s/:@]{16,})@"
_RECOGNISABLE = (
    r"(?<=://)[^\s/:@'\"]{0,256}:[^\s/'\"]{1,256}(?=@)",
    r"gh[pousr]_[A-Za-z0-9]{30,255}",
    r"github_pat_[A-Za-z0-9_]{30,255}",
    r"glpat-[A-Za-z0-9_-]{20,255}",
    r"AKIA[A-Z0-9]{16}",
)
_LONGEST_RECOGNISABLE = 520


class Secrets:
    def __init__(self, environ: Mapping[str, str], addresses: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        found = {*known, *_passwords_in([*environ.values(), *addresses])}
        found.update(value for name, value in environ.items() if is_secret_name(name))
        lines = {line.strip() for value in found for line in value.splitlines()}
        values = [
            os.fsencode(line) for line in lines if len(line) >= _SHORTEST and line.lower() not in _NOT_SECRET_VALUE
        ]
        self._values = sorted(values, key=len, reverse=True)
        self.longest = max([_LONGEST_RECOGNISABLE, *map(len, values)])

    def mask_bytes(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, MASK.encode())
        for pattern in _RECOGNISABLE:
            # A search that starts with a literal runs at the speed of memory; the one with a look-behind does not.
            if not pattern.startswith("(?<=") or (b"://" in data and b"@" in data):
                data = re.sub(pattern.encode(), MASK.encode(), data)
        return data

    def mask(self, text: str) -> str:
        return self.mask_bytes(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")


def is_secret_name(variable: str) -> bool:
    return bool(re.search(_SECRET_NAME, variable)) and not re.search(_NOT_SECRET_NAME, variable)


def _passwords_in(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if "@" in text:
            from urllib.parse import unquote

            for password, token in re.findall(_PASSWORD_IN_ADDRESS, text):
                yield from (password or token, unquote(password or token))
