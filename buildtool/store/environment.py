"""The one description of a package's environment. Module files, `bt env` and builds all derive from it."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from buildtool.base.frozen import Frozen
from buildtool.recipes.names import variable_name
from buildtool.recipes.recipe import Recipe

_LIBRARIES = ("lib", "lib32", "lib64")
_STANDARD_PATHS = {
    "ACLOCAL_PATH": ("share/aclocal",),
    "CLASSPATH": ("*.jar",),
    "CMAKE_PREFIX_PATH": ("",),
    "CPATH": ("include",),
    "GI_TYPELIB_PATH": tuple(f"{lib}/girepository-*" for lib in _LIBRARIES),
    "LD_LIBRARY_PATH": _LIBRARIES,
    "LIBRARY_PATH": _LIBRARIES,
    "MANPATH": ("man", "share/man"),
    "PATH": ("bin", "sbin"),
    "PKG_CONFIG_PATH": tuple(f"{top}/pkgconfig" for top in (*_LIBRARIES, "share")),
    "PYTHONPATH": ("lib/python*/site-packages",),
    "XDG_DATA_DIRS": ("share",),
}
_WHEN_UNSET = {"MANPATH": [""], "XDG_DATA_DIRS": ["/usr/local/share", "/usr/share"]}
"""The default entries of these variables. Setting one without them would hide what the system has."""
_ALIASES = {"CPP_HEADERS": "CPATH"}


class SearchPath(Frozen):
    variable: str
    entries: tuple[str, ...]
    delimiter: str = ":"
    prepend: bool = True


class Environment(Frozen):
    paths: tuple[SearchPath, ...]
    variables: dict[str, str]
    aliases: dict[str, str]


def describe_environment(
    module: str,
    prefix: Path,
    recipe: Recipe | None,
    templates: Mapping[str, str] = MappingProxyType({}),
    own_paths: Iterable[tuple[str, Any]] = (),
    own_variables: Iterable[tuple[str, str]] = (),
) -> Environment:
    """What loading the package should do, given what is in its prefix now, and what its easyblocks add."""
    name, _, version = module.partition("/")
    if recipe and recipe.is_alias:
        return Environment((), {}, {})

    def extra(parameter: str) -> Any:
        return recipe.get(parameter, {**templates, "installdir": str(prefix)}) if recipe else {}

    paths = [
        SearchPath(variable, tuple(path for path in _existing(prefix, patterns) if _has_content(path)))
        for variable, patterns in _STANDARD_PATHS.items()
        if (name, variable) != ("Python", "PYTHONPATH")  # It would come before every virtual environment.
    ]
    paths += [_extra_path(prefix, *item) for item in (*own_paths, *extra("modextrapaths").items())]
    variables = {
        f"EBROOT{variable_name(name)}": str(prefix),
        f"EBVERSION{variable_name(name)}": recipe.version if recipe else version.partition("-")[0],
        **dict(own_variables),
        **{variable: str(value) for variable, value in extra("modextravars").items()},
    }
    return Environment(tuple(dict.fromkeys(path for path in paths if path.entries)), variables, extra("modaliases"))


def loaded(environments: Iterable[Environment], base: Mapping[str, str]) -> dict[str, str]:
    """The variables that change when the environments are loaded, in order, on top of `base`."""
    changed: dict[str, str] = {}
    for environment in environments:
        for path in environment.paths:
            value = changed.get(path.variable, base.get(path.variable))
            before = value.split(path.delimiter) if value else _WHEN_UNSET.get(path.variable, [])
            kept = [entry for entry in before if entry not in path.entries]
            changed[path.variable] = path.delimiter.join(
                [*path.entries, *kept] if path.prepend else [*kept, *path.entries]
            )
        changed |= environment.variables
    return changed


def _extra_path(prefix: Path, variable: str, value: Any) -> SearchPath:
    spec = value if isinstance(value, dict) else {"paths": value}
    patterns = [spec["paths"]] if isinstance(spec["paths"], str) else spec["paths"]
    entries = [path for each in patterns for path in ([each] if os.path.isabs(each) else _existing(prefix, [each]))]
    return SearchPath(
        _ALIASES.get(variable, variable), tuple(entries), spec.get("delimiter", ":"), spec.get("prepend", True)
    )


def _existing(prefix: Path, patterns: Iterable[str]) -> list[str]:
    """The paths that match, with one name for a directory that has two, as `lib` and `lib64` do."""
    paths: dict[str, str] = {}
    for pattern in patterns:
        for path in sorted(glob.glob(os.path.join(glob.escape(str(prefix)), pattern))):
            paths.setdefault(os.path.realpath(path), os.path.normpath(path))
    return list(paths.values())


def _has_content(path: str) -> bool:
    return os.path.isfile(path) or any(files for _, _, files in os.walk(path))
