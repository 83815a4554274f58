"""The operating system, and the packages that it has."""

import functools
import os
from collections.abc import Iterable, Mapping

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
    """Such as 'Linux Debian 12'."""
    release = os_release()
    name = release.get("NAME", "").removesuffix(" GNU/Linux").removesuffix(" Linux")
    return " ".join(filter(None, (os.uname().sysname, name, release.get("VERSION_ID"))))


def has_any_package(names: Iterable[str], path: str) -> bool | None:
    """Whether one of the names is an installed package or a program; None where no package manager can be asked."""
    import shutil
    import subprocess

    names = [name for name in names if not name.startswith("-")]
    if any(shutil.which(name, path=path) for name in names):
        return True
    managers = [(program, options) for tool, options in _QUERIES.items() if (program := shutil.which(tool, path=path))]
    if not managers:
        return None
    # Recipes often give only Red Hat's name for a package of headers.
    spellings = {*names, *(f"{lib}{name[:-2]}" for name in names if name.endswith("-devel") for lib in ("", "lib"))}
    return bool(names) and any(
        line.startswith(b"installed ")
        for program, options in managers
        for line in subprocess.run([program, *options, *spellings], capture_output=True).stdout.splitlines()
    )
