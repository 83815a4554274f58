"""How the text of each kind of setting is read.

Each takes the value's items and the directory that relative paths start from, and raises ValueError.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from buildtool.base.errors import did_you_mean
from buildtool.sources.origins import ORIGINS

ON, OFF = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_MOST_JOBS = 4096
_HOST = r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d*)?"
_HOW_TO_ENCODE = "In a password write '/' as %2F, ',' as %2C and '#' as %23; there and in a path, '@' as %40."


def _one(items: list[str]) -> str:
    if len(items) != 1:
        raise ValueError("it takes one value")
    return items[0]


def _absolute(text: str, base: str) -> str:
    return os.path.normpath(os.path.join(base, os.path.expanduser(os.path.expandvars(text))))


def paths(items: list[str], base: str) -> tuple[Path, ...]:
    # EasyBuild's way to keep the default search path, which bt always keeps.
    return tuple(Path(_absolute(each, base)) for each in items if each != "%(DEFAULT_ROBOT_PATHS)s")


def path(items: list[str], base: str) -> Path:
    return paths([_one(items)], base)[0]


def paths_or_urls(items: list[str], base: str) -> tuple[str, ...]:
    return tuple(each if "://" in each else _absolute(each, base) for each in items)


def addresses(items: list[str], base: str) -> tuple[str, ...]:
    """Read directories, and URLs that may hold a password. No error message quotes any part of an address."""
    return paths_or_urls([_checked_address(each) if ":" in each else each for each in items], base)


def with_encoded_passwords(addresses: str, separator: str) -> str:
    """Percent-encode the user names and passwords in a list of addresses, so that it can be split."""
    return separator.join(map(_with_encoded_password, re.split(rf"[{separator}](?=\s*\w+://)", addresses)))


def _with_encoded_password(address: str) -> str:
    if not (parts := re.fullmatch(r"(\s*\w+://)([^/:\[]*):(.*)@(.*)", address, re.DOTALL)):
        return address
    scheme, user, password, rest = parts.groups()
    if re.match(rf"(?:[^/]*@)?{_HOST}[/,]", f"{user}:{password}"):
        raise ValueError(
            f"an address has an '@' after what could be its host, so its password has no clear end. {_HOW_TO_ENCODE}"
        )
    return f"{scheme}{_encoded(user)}:{_encoded(password)}@{rest}"


def _encoded(text: str) -> str:
    """Percent-encode a text, leaving existing escapes as they are."""
    from urllib.parse import quote

    return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", text), safe="%", errors="surrogateescape")


def _checked_address(address: str) -> str:
    """Check one address or directory.

    A malformed one is refused, since a piece of its password could otherwise be shown.
    """
    address = _with_encoded_password(address)
    scheme, is_url, rest = address.partition("://")
    if not is_url and re.match(r"[^/]*:.*@", address):
        raise ValueError("an address with a password must start with its scheme, such as https://")
    if is_url and scheme != "file" and not re.fullmatch(rf"(?:[^/?#]*@)?{_HOST}(?:/.*)?", rest):
        raise ValueError(f"an address is not of the form https://[USER:PASSWORD@]HOST[:PORT]/PATH. {_HOW_TO_ENCODE}")
    return address


def words(items: list[str], base: str) -> tuple[str, ...]:
    return tuple(items)


def name(items: list[str], base: str) -> str:
    if not re.fullmatch(r"\w[\w./+-]*", _one(items)) or ".." in items[0]:
        raise ValueError(f"'{items[0]}' is not a name of letters, digits and '._/+-'")
    return items[0]


def address(items: list[str], base: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", _one(items)):
        raise ValueError("it must be an address such as https://HOST/api/v3, with no password in it")
    return items[0].rstrip("/")


def count(items: list[str], base: str) -> int:
    if not (_one(items).isdecimal() and 0 < int(items[0]) <= _MOST_JOBS):
        raise ValueError(f"'{items[0]}' is not a whole number from 1 to {_MOST_JOBS}")
    return int(items[0])


def switch(items: list[str], base: str) -> bool:
    return choice(*ON, *OFF)(items, base) in ON


def choice(*choices: str) -> Callable[[list[str], str], str]:
    def read(items: list[str], base: str) -> str:
        if found := [each for each in choices if each.lower() == _one(items).lower()]:
            return found[0]
        raise ValueError(f"'{items[0]}' is not one of {', '.join(choices)}. {did_you_mean(items[0], choices)}".strip())

    return read


def origins(items: list[str], base: str) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(choice(*ORIGINS, "none")([each], base) for each in items))
    if "none" in chosen and len(chosen) > 1:
        raise ValueError("'none' cannot stand with other origins")
    return () if "none" in chosen else chosen


def _all_matching(pattern: str, form: str) -> Callable[[list[str], str], tuple[str, ...]]:
    def read(items: list[str], base: str) -> tuple[str, ...]:
        if wrong := [each for each in items if not re.fullmatch(pattern, each)]:
            raise ValueError(f"'{wrong[0]}' is not {form}")
        return tuple(items)

    return read


filters = _all_matching(r"[\w.+-]+(=([\w.+-]+|[][][\w.+-]*:[\w.+-]*[][]))?", "NAME, NAME=VERSION or NAME=[LOW:HIGH[")
capabilities = _all_matching(r"\d+\.\d[af]?", "a compute capability, such as 9.0")


def patterns(items: list[str], base: str) -> tuple[str, ...]:
    try:
        return tuple(re.compile(each).pattern for each in items)
    except re.error as error:
        raise ValueError(f"'{error.pattern!s}' is not a regular expression") from None


def resources(items: list[str], base: str) -> tuple[str, ...]:
    if items:
        from buildtool.node.resources import read_declared

        read_declared(items)
    return tuple(items)


def umask(items: list[str], base: str) -> int:
    if not re.fullmatch("0{0,2}[0-7]{2}", _one(items)):
        raise ValueError(f"'{items[0]}' is not a umask that leaves you your own files, such as 022")
    return int(items[0], 8)


def group(items: list[str], base: str) -> str:
    import grp

    try:
        number = grp.getgrnam(_one(items)).gr_gid
    except KeyError:
        raise ValueError(f"there is no group '{items[0]}'") from None
    if os.geteuid() and number not in (os.getegid(), *os.getgroups()):
        raise ValueError(f"you are not in the group '{items[0]}'")
    return items[0]


def ccache(items: list[str], base: str) -> bool | str:
    return _absolute(items[0], base) if "/" in _one(items) else switch(items, base)


def optarch(items: list[str], base: str) -> str:
    """Read the CPU flags. Of EasyBuild's form `Intel:-xHost;GCC:-march=znver3`, GCC's part is taken."""
    flags = _one(items)
    if ":" in flags:
        flags = dict(each.strip().partition(":")[::2] for each in flags.split(";")).get("GCC", "")
    return flags if flags in ("", "GENERIC") or flags.startswith("-") else f"-{flags}"
