"""The operating system, and the packages that it has."""

import functools
import os
from collections.abc import Hashable, Iterable, Mapping

from buildtool.base.answer_cache import Cache, state_of

_DATABASES = (
    "/var/lib/dpkg/status",
    *(
        f"/{top}/rpm/{name}"
        for top in ("var/lib", "usr/lib/sysimage")
        for name in ("Packages", "Packages.db", "rpmdb.sqlite", "rpmdb.sqlite-wal")
    ),
)
_QUERIES = {
    "dpkg-query": ("--show", "--showformat=${db:Status-Status} ${Package}\n"),
    "rpm": ("--query", "--whatprovides", "--queryformat=installed %{NAME}\n"),
}


@functools.cache
def os_release() -> Mapping[str, str]:
    import platform

    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}


def os_name() -> str:
    """The name and version of the OS, such as 'Linux Debian 12'."""
    release = os_release()
    name = release.get("NAME", "").removesuffix(" GNU/Linux").removesuffix(" Linux")
    return " ".join(filter(None, (os.uname().sysname, name, release.get("VERSION_ID"))))


def program_on(program: str, path: str) -> str:
    """The file of a program on `path`, or ''. `shutil.which` is too slow to import for a quick command."""
    files = (f"{folder}/{program}" for folder in path.split(":"))
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), "")


def on_path(program: str, path: str) -> bool:
    return bool(program_on(program, path))


def package_states() -> tuple[Hashable, ...]:
    """The states of the OS's package databases, which change whenever a package is installed or removed."""
    return tuple(map(state_of, _DATABASES))


def has_any_package(names: Iterable[str], path: str, cache: Cache) -> bool | None:
    """Whether one of the names is an installed package or a program; None where no package manager can be asked."""
    names = tuple(name for name in names if not name.startswith("-"))
    if any(on_path(name, path) for name in names):
        return True
    if not (managers := tuple(tool for tool in _QUERIES if on_path(tool, path))):
        return None
    state = path, managers, *package_states()
    return cache.get(("packages", names), state, lambda: _ask(managers, names, path))


def _ask(managers: Iterable[str], names: tuple[str, ...], path: str) -> bool:
    import subprocess

    # Recipes often give only Red Hat's name for a package of headers.
    spellings = {*names, *(f"{lib}{name[:-2]}" for name in names if name.endswith("-devel") for lib in ("", "lib"))}
    # rpm would take a name such as --pipe for an option, and one such as a.rpm for a file.
    spellings = {name for name in spellings if name[:1].isalnum() and not name.endswith(".rpm")}
    return bool(spellings) and any(
        line.startswith(b"installed ")
        for tool in managers
        for line in subprocess.run(
            [tool, *_QUERIES[tool], *spellings], env={"PATH": path}, capture_output=True
        ).stdout.splitlines()
    )
