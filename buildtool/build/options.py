"""Turn typed values into the options of CMake and of a configure script."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

Scalar = bool | int | str | Path
CMakeValue = Scalar | Sequence[Scalar] | None
ConfigureValue = Scalar | None


def cmake_options(definitions: Mapping[str, CMakeValue]) -> str:
    """`-DNAME=VALUE` for each, quoted for the shell. A bool is ON or OFF, a list is joined by `;`, None is left out."""
    return shlex.join(f"-D{name}={_for_cmake(value)}" for name, value in definitions.items() if value is not None)


def configure_options(
    *, features: Mapping[str, ConfigureValue] | None = None, packages: Mapping[str, ConfigureValue] | None = None
) -> str:
    """The options of a configure script, quoted for the shell. None is left out.

    A feature gives `--enable-NAME` for True, `--disable-NAME` for False, and `--enable-NAME=VALUE` for anything else.
    A package gives `--with-NAME`, `--without-NAME` and `--with-NAME=VALUE` in the same way.
    """
    return shlex.join([*_switches(features or {}, "enable", "disable"), *_switches(packages or {}, "with", "without")])


def _for_cmake(value: Scalar | Sequence[Scalar]) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    if isinstance(value, int | str | Path):
        return str(value)
    return ";".join(map(_for_cmake, value))


def _switches(values: Mapping[str, ConfigureValue], on: str, off: str) -> list[str]:
    words = []
    for name, value in values.items():
        if isinstance(value, bool):
            words.append(f"--{on if value else off}-{name}")
        elif value is not None:
            words.append(f"--{on}-{name}={value}")
    return words
