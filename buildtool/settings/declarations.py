"""The settings there are, and how the text of each is read."""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from buildtool.base.errors import did_you_mean

ORIGINS = ("mirrors", "apt", "pip", "conda", "cargo", "upstream")
_MOST_JOBS = 4096
_HOST = r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d*)?"
_HOW_TO_ENCODE = "In a password write '/' as %2F, ',' as %2C and '#' as %23; there and in a path, '@' as %40."


class Setting(NamedTuple):
    metavar: str
    """Empty for a switch, which `--disable-NAME` turns off."""
    read: Callable[[list[str], str], Any]
    """From the value's items, and the directory that relative paths start from. It raises ValueError."""
    default: str
    help: str
    separator: str = ""


class Given(NamedTuple):
    name: str
    value: str | list[str]
    place: str
    base: str = ""
    """The directory that relative paths start from, if not the working directory."""
    for_easybuild: bool = False


def _one(items: list[str]) -> str:
    if len(items) != 1:
        raise ValueError("it takes one value")
    return items[0]


def _absolute(text: str, base: str) -> str:
    return os.path.normpath(os.path.join(base, os.path.expanduser(os.path.expandvars(text))))


def _paths(items: list[str], base: str) -> tuple[Any, ...]:
    from pathlib import Path

    # EasyBuild's way to keep the default search path, which bt always keeps.
    return tuple(Path(_absolute(each, base)) for each in items if each != "%(DEFAULT_ROBOT_PATHS)s")


def _path(items: list[str], base: str) -> Any:
    return _paths([_one(items)], base)[0]


def _places(items: list[str], base: str) -> tuple[str, ...]:
    return tuple(each if "://" in each else _absolute(each, base) for each in items)


def _addresses(items: list[str], base: str) -> tuple[str, ...]:
    """Directories, and URLs that may hold a password. No error shows any part of one."""
    return _places([_checked_address(each) if ":" in each else each for each in items], base)


def _with_encoded_passwords(addresses: str) -> str:
    """A list with commas, in which user names and passwords no longer hold anything that could be taken for syntax."""
    return ",".join(map(_with_encoded_password, re.split(r",(?=\s*\w+://)", addresses)))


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
    """What is encoded already stays as it is."""
    from urllib.parse import quote

    return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", text), safe="%", errors="surrogateescape")


def _checked_address(address: str) -> str:
    """One address or directory. What is left of one that was cut at its password would be shown, so it is refused."""
    address = _with_encoded_password(address)
    scheme, is_url, rest = address.partition("://")
    if not is_url and re.match(r"[^/]*:.*@", address):
        raise ValueError("an address with a password must start with its scheme, such as https://")
    if is_url and scheme != "file" and not re.fullmatch(rf"(?:[^/?#]*@)?{_HOST}(?:/.*)?", rest):
        raise ValueError(f"an address is not of the form https://[USER:PASSWORD@]HOST[:PORT]/PATH. {_HOW_TO_ENCODE}")
    return address


def _words(items: list[str], base: str) -> tuple[str, ...]:
    return tuple(items)


def _name(items: list[str], base: str) -> str:
    if not re.fullmatch(r"\w[\w./+-]*", _one(items)) or ".." in items[0]:
        raise ValueError(f"'{items[0]}' is not a name of letters, digits and '._/+-'")
    return items[0]


def _address(items: list[str], base: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", _one(items)):
        raise ValueError("it must be an address such as https://HOST/api/v3, with no password in it")
    return items[0].rstrip("/")


def _count(items: list[str], base: str) -> int:
    if not (_one(items).isdecimal() and 0 < int(items[0]) <= _MOST_JOBS):
        raise ValueError(f"'{items[0]}' is not a whole number from 1 to {_MOST_JOBS}")
    return int(items[0])


def _switch(items: list[str], base: str) -> bool:
    on, off = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
    return _choice(*on, *off)(items, base) in on


def _choice(*choices: str) -> Callable[[list[str], str], str]:
    def read(items: list[str], base: str) -> str:
        if found := [choice for choice in choices if choice.lower() == _one(items).lower()]:
            return found[0]
        raise ValueError(f"'{items[0]}' is not one of {', '.join(choices)}. {did_you_mean(items[0], choices)}".strip())

    return read


def _origins(items: list[str], base: str) -> tuple[str, ...]:
    origins = tuple(dict.fromkeys(_choice(*ORIGINS, "none")([each], base) for each in items))
    if "none" in origins and len(origins) > 1:
        raise ValueError("'none' cannot stand with other origins")
    return () if "none" in origins else origins


def _all_matching(pattern: str, form: str) -> Callable[[list[str], str], tuple[str, ...]]:
    def read(items: list[str], base: str) -> tuple[str, ...]:
        if wrong := [each for each in items if not re.fullmatch(pattern, each)]:
            raise ValueError(f"'{wrong[0]}' is not {form}")
        return tuple(items)

    return read


_filters = _all_matching(r"[\w.+-]+(=([\w.+-]+|[][][\w.+-]*:[\w.+-]*[][]))?", "NAME, NAME=VERSION or NAME=[LOW:HIGH[")
_capabilities = _all_matching(r"\d+\.\d[af]?", "a compute capability, such as 9.0")


def _patterns(items: list[str], base: str) -> tuple[str, ...]:
    try:
        return tuple(re.compile(each).pattern for each in items)
    except re.error as error:
        raise ValueError(f"'{error.pattern!s}' is not a regular expression") from None


def _resources(items: list[str], base: str) -> tuple[str, ...]:
    if items:
        from buildtool.node.resources import read_declared

        read_declared(items)
    return tuple(items)


def _umask(items: list[str], base: str) -> int:
    if not re.fullmatch("0{0,2}[0-7]{2}", _one(items)):
        raise ValueError(f"'{items[0]}' is not a umask that leaves you your own files, such as 022")
    return int(items[0], 8)


def _group(items: list[str], base: str) -> str:
    import grp

    try:
        number = grp.getgrnam(_one(items)).gr_gid
    except KeyError:
        raise ValueError(f"there is no group '{items[0]}'") from None
    if os.geteuid() and number not in (os.getegid(), *os.getgroups()):
        raise ValueError(f"you are not in the group '{items[0]}'")
    return items[0]


def _ccache(items: list[str], base: str) -> bool | str:
    return _absolute(items[0], base) if "/" in _one(items) else _switch(items, base)


def _optarch(items: list[str], base: str) -> str:
    """EasyBuild's form for several compilers is `Intel:-xHost;GCC:-march=znver3`."""
    flags = _one(items)
    if ":" in flags:
        flags = dict(each.strip().partition(":")[::2] for each in flags.split(";")).get("GCC", "")
    return flags if flags in ("", "GENERIC") or flags.startswith("-") else f"-{flags}"


def items_of(setting: Setting, value: str | list[str]) -> list[str]:
    if isinstance(value, str):
        if setting.read is _addresses and "@" in value:  # A password may have a comma in it.
            value = _with_encoded_passwords(value)
        value = value.split(setting.separator or "\0")
    return [item.strip() for item in value if item.strip()]


def as_text(name: str, value: Any) -> str:
    """A value as it would be given."""
    if isinstance(value, tuple | list):
        return SETTINGS[name].separator.join(map(str, value)) or ("none" if name == "origins" else "")
    if name == "umask" and isinstance(value, int):
        return f"{value:03o}"
    return str(value).lower() if isinstance(value, bool) else str(value or "")


SETTINGS = {
    "prefix": Setting("DIR", _path, "~/.local/buildtool", "The top of everything bt writes."),
    "installpath": Setting("DIR", _path, "{prefix}", "Holds software/ and modules/."),
    "buildpath": Setting("DIR", _path, "{prefix}/build", "Where builds run."),
    "sourcepath": Setting(
        "DIRS", _paths, "{prefix}/sources", "Where sources are looked for; the first keeps fetched ones.", ":"
    ),
    "robot-paths": Setting("DIRS", _paths, "", "More places with recipes.", ":"),
    "parallel": Setting("N", _count, "{cores}", "Job slots for the whole run."),
    "max-parallel": Setting("N", _count, "", "The most job slots, where 'parallel' is not set."),
    "module-syntax": Setting("NAME", _choice("Lua", "Tcl"), "Lua", "Lua or Tcl."),
    "module-naming-scheme": Setting(
        "NAME", _choice("EasyBuildMNS", "HierarchicalMNS"), "EasyBuildMNS", "EasyBuildMNS or HierarchicalMNS."
    ),
    "use-host": Setting("NAMES", _words, "", "Packages to take from the host: GCCcore,binutils,CMake.", ","),
    "filter-deps": Setting("NAMES", _filters, "", "Dependencies to leave out: zlib,FFTW=3.3.8,M4=[1.4:2[.", ","),
    "optarch": Setting("FLAGS", _optarch, "", "GENERIC, or flags for the CPU to build for; by default, this one."),
    "cuda-compute-capabilities": Setting(
        "LIST", _capabilities, "", "The GPUs to build for: 8.0,9.0; by default, this node's.", ","
    ),
    "accept-eula-for": Setting("NAMES", _patterns, "", "Packages whose licence terms you accept; patterns too.", ","),
    "resources": Setting("LIST", _resources, "", "For Spark and Ray, over what is detected: cpus=8,fpga=2.", ","),
    "binary-cache": Setting("LIST", _addresses, "", "Directories or URLs of built packages.", ","),
    "cache-signing-key": Setting("FILE", _path, "", "A private SSH key that 'bt cache push' signs with."),
    "cache-trusted-keys": Setting("FILE", _path, "", "Public SSH keys, one a line, whose entries may come from a URL."),
    "use-ccache": Setting("", _ccache, "false", "Compile through ccache; =DIR names its directory."),
    "job-cores": Setting("N", _count, "", "Cores for each Slurm job."),
    "job-max-walltime": Setting("HOURS", _count, "", "The time limit of each."),
    "job-partition": Setting("NAME", _name, "", "Their partition."),
    "job-account": Setting("NAME", _name, "", "Their account."),
    "job-gpus": Setting("N", _count, "", "GPUs for each."),
    "umask": Setting("OCTAL", _umask, "", "For all that bt writes; by default, the shell's."),
    "group": Setting("NAME", _group, "", "The group that owns new installs, which others then cannot read."),
    "read-only-installdir": Setting("", _switch, "false", "Take the right to write from new installs."),
    "hooks": Setting("FILE", _path, "", "A Python file with a site's hooks."),
    "rpath": Setting("", _switch, "true", "Link with an RPATH."),
    "mount-namespace": Setting("", _switch, "true", "Rebuild in a private mount, unseen by the package's users."),
    "ignore-osdeps": Setting("", _switch, "false", "Do not look for the OS packages that recipes ask for."),
    "include-easyblocks": Setting(
        "FILES", _places, "", "Python files, globs or folders with a site's easyblocks.", ","
    ),
    "origins": Setting("LIST", _origins, ",".join(ORIGINS), "Where sources may come from, in order, or none.", ","),
    "mirrors": Setting("LIST", _addresses, "", "Directories or URLs that hold sources.", ","),
    "keep-env": Setting("NAMES", _words, "", "Variables to let into builds; * matches any text.", ","),
    "download-timeout": Setting("SECONDS", _count, "30", "How long a server may be silent."),
    "github-api-url": Setting("URL", _address, "https://api.github.com", "For GitHub Enterprise, Gitea and Forgejo."),
    "github-user": Setting("NAME", _name, "", "Whose token it must be."),
    "pr-target-account": Setting("NAME", _name, "", "The owner of the repository that pull requests are for."),
    "pr-target-repo": Setting("NAME", _name, "", "That repository; by default, the checkout's remote."),
    "pr-target-branch": Setting("NAME", _name, "", "Its branch; by default, its default branch."),
}
