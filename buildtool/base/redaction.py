"""Find the secrets around a run, and keep them out of everything that is written or shown."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping

MASK = "[redacted]"
_SHORTEST = 4
"""The shortest secret that is masked.

A shorter one occurs all over ordinary text: masking it would ruin a log and give the value away.
"""

_SECRET_NAME = (
    r"(?i)(^|_)(\w*PASS(WORDS?|WD|PHRASE|CODE)|\w*(?<!ASK)(?<!BY)(?<!COM)PASS|PW|PSWD?|\w+(?<!OLD)PWD|\w*SECRETS?"
    r"|\w*TOKEN|(API|ACCESS|PRIVATE|SECRET|LICEN[CS]E|AUTH|APP|SSH|SIGNING|MASTER)?KEY|CREDENTIALS?|CREDS"
    r"|O?AUTH|AUTHORIZATION|BEARER|PAT|JWT|COOKIE|OTP|DSN|WEBHOOK|CONNECTION_?STRING)\d*(_|$)"
)
_NOT_SECRET_NAME = (
    r"(?i)_(FILE|PATH|DIR|SOCK|(?<!SECRET_)ID|ENABLED?|DISABLED?|REQUIRED?|MODE|TYPE|METHOD|FORMAT|BACKEND|HELPER|STORE"
    r"|COMMAND|CMD|LENGTH|SIZE|TIMEOUT|TTL)$|(AUTH|KEY|TOKEN|SECRET)_(USER|USERNAME|NAME|HOST|PORT|URL)$"
    r"|PUBLIC_KEY$|^EB(ROOT|VERSION|DEVEL)|^BT_CACHE_SIGNING_KEY$"
)
_NOT_SECRET_VALUE = ("true", "false", "none", "null")

_PASSWORD_IN_VALUE = r"(?:^|://)[^\s/:]*:(?!//|\d+/)((?:(?!://)\S)+)@|https?://([^\s/:@]{16,})@"
"""A password in a URL in a variable or a setting.

It runs to the last '@', since people leave '/', '#' and '@' unencoded.
"""
_USER_AND_PASSWORD = (
    r"[^\s/:'\"\[]{0,256}:"
    r"(?!\d+[/,]|(?:\$[A-Z_]+|\$?\{\w+\}|%(?:\(\w+\))?s)@)"  # Neither a port, nor what stands for a password.
    r"(?:(?!://)[^\s'\"]){1,4096}(?=@(?!sha256:))"
)
_CREDENTIALS_IN_TEXT = rf"://(?:{_USER_AND_PASSWORD}|(?<=https://|.http://)[\w%~-]{{20,256}}(?=@))"
_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{30,255}",
    r"github_pat_[A-Za-z0-9_]{30,255}",
    r"glpat-[A-Za-z0-9_-]{20,255}",
    r"AKIA[A-Z0-9]{16}",
)
_LONGEST_RECOGNISABLE = 4400

_QUOTES = "\\'\""
_MOST_GROWTH = 24
"""How many characters one may become by being quoted, and quoted again."""
_NAMED_FORMS = {
    " ": ["+"],
    "$": ["$$"],
    "\t": ["\\t"],
    "\b": ["\\b"],
    "\a": ["\\a"],
    "\x1b": ["\\E", "\\e"],
    "&": ["&amp;"],
    "<": ["&lt;"],
    ">": ["&gt;"],
    '"': ["&quot;"],
    "'": ["&apos;"],
}
"""The escapes that URL queries, makefiles, C and XML have for these characters."""


class Secrets:
    def __init__(self, environ: Mapping[str, str], addresses: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        found = {*known, *_passwords_in([*environ.values(), *addresses])}
        found.update(value for name, value in environ.items() if is_secret_name(name))
        lines = {line.strip() for value in found for line in value.splitlines()}
        values = [line for line in lines if len(line) >= _SHORTEST and line.lower() not in _NOT_SECRET_VALUE]
        self._values = [(value, _longest_word(value)) for value in sorted(values, key=len, reverse=True)]
        self.longest = max([_LONGEST_RECOGNISABLE, *(len(os.fsencode(value)) * _MOST_GROWTH for value in values)])
        """The most bytes that one secret may take up in a text."""

    def mask_bytes(self, data: bytes) -> bytes:
        for value, word in self._values:
            if word in data:  # Looking for plain bytes is many times faster than the pattern.
                data = _however_quoted(value).sub(MASK.encode(), data)
        return _without_recognisable(data)

    def mask(self, text: str) -> str:
        return self.mask_bytes(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")


def without_passwords(text: str) -> str:
    """The text with only the passwords in addresses and recognisable tokens masked, whatever the variables are."""
    return Secrets({}).mask(text)


def is_secret_name(variable: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])|[.-]", "_", variable)
    return bool(re.search(_SECRET_NAME, words)) and not re.search(_NOT_SECRET_NAME, words)


def _passwords_in(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if "@" in text:
            from urllib.parse import unquote

            for password, token in re.findall(_PASSWORD_IN_VALUE, text):
                yield from (password or token, unquote(password or token, errors="surrogateescape"))


def _without_recognisable(data: bytes) -> bytes:
    if b"@" in data:
        data = re.sub(_CREDENTIALS_IN_TEXT.encode(), f"://{MASK}".encode(), data)
    for pattern in _TOKENS:
        data = re.sub(pattern.encode(), MASK.encode(), data)
    return data


def _longest_word(value: str) -> bytes:
    """A part of the value that no quoting changes."""
    word: str = max(re.findall("[A-Za-z0-9]+", value), key=len, default="")
    return word.encode()


@functools.cache
def _however_quoted(value: str) -> re.Pattern[bytes]:
    """A pattern for the value as it is, and as shells, URLs, JSON, XML and Python quote it, nested quoting too."""
    any_quote = "|".join(form for quote in _QUOTES for form in _forms(quote))
    parts = []
    for word, quotes, other in re.findall(r"""([A-Za-z0-9]+)|([\\'"]+)|(.)""", value, re.DOTALL):
        if word:
            parts.append(word)
        elif quotes:  # Quoting adds to these in ways of its own: a shell writes ' as '\'' or as '"'"'.
            parts.append(f"(?:{any_quote}){{{len(quotes)},{len(quotes) * _MOST_GROWTH}}}")
        else:
            parts.append(rf"(?:\\|%5[Cc]){{0,7}}(?:{'|'.join(_forms(other))})")
    return re.compile(os.fsencode("".join(parts)))


def _forms(character: str) -> list[str]:
    """Patterns for the ways to write one character, the plain one last."""
    code, units = ord(character), character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    encoded = os.fsencode(character)
    numbered = [
        "".join(f"%(?:25)?{byte:02x}" for byte in encoded),
        r"\\{0,3}".join(rf"\\(?:x{byte:02x}|{byte:03o})" for byte in encoded),
        r"\\{0,3}".join(rf"\\u{unit}" for unit in units),
        rf"\\(?:x{code:02x}|U{code:08x})",
        f"&#0*(?:{code}|x{code:x});",
    ]
    named = [*_NAMED_FORMS.get(character, ()), character]
    return [f"(?i:{'|'.join(numbered)})", *map(re.escape, named)]
