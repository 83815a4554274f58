"""The one description of a package's environment. Module files, `bt env` and builds all derive from it."""

import functools
import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from buildtool.base.frozen import Frozen
from buildtool.recipes.extensions import listed_extensions
from buildtool.recipes.names import variable_name
from buildtool.recipes.recipe import Recipe

_LIBRARIES = ("lib", "lib64")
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
    "PYTHONPATH": ("lib/python*/site-packages", "lib64/python*/site-packages"),
    "XDG_DATA_DIRS": ("share",),
}
WHEN_UNSET = {"MANPATH": [""], "XDG_DATA_DIRS": ["/usr/local/share", "/usr/share"]}
"""The default entries of these variables. Setting one without them would hide what the system has."""
_ALIASES = {"CPP_HEADERS": "CPATH"}
_REFERENCE = r"\$([A-Za-z_]\w*|\{[A-Za-z_]\w*\})"


class SearchPath(Frozen):
    variable: str
    entries: tuple[str, ...]
    delimiter: str = ":"
    prepend: bool = True


class Environment(Frozen):
    paths: tuple[SearchPath, ...]
    variables: dict[str, str]
    aliases: dict[str, str]
    expanded: tuple[str, ...] = ()
    """The variables in whose values `$NAME` stands for what that variable holds at the time of loading."""
    pushed: tuple[str, ...] = ()
    """The variables that get their earlier value back when the module is unloaded."""

    def pieces(self, variable: str) -> list[str]:
        """A variable's value as plain texts, with the name of another variable between each two."""
        value = self.variables[variable]
        pieces = re.split(_REFERENCE, value) if variable in self.expanded else [value]
        pieces[1::2] = [name.strip("{}") for name in pieces[1::2]]
        return pieces


def describe_environment(
    module: str,
    prefix: Path,
    recipe: Recipe | None,
    templates: Mapping[str, str] = MappingProxyType({}),
    own_paths: Iterable[tuple[str, Any]] = (),
    own_variables: Iterable[tuple[str, str]] = (),
    settled: Mapping[str, str] = MappingProxyType({}),
    paths_of_extensions: Iterable[tuple[str, Any]] = (),
) -> Environment:
    """What loading the package should do, given what is in its prefix now, and what its easyblocks add.

    `settled` has the variables whose values are written into `modextravars` now, and not looked up at each load.
    """
    name, _, version = module.partition("/")
    if recipe and recipe.is_alias:
        return Environment((), {}, {})

    def extra(parameter: str) -> Any:
        return recipe.get(parameter, {**templates, "installdir": str(prefix)}) if recipe else {}

    standard = _standard_paths(name, prefix)
    paths = [_if_of_use(path) for path in standard if path.variable != "PYTHONPATH"]
    paths += [_if_of_use(_extra_path(prefix, *item)) for item in own_paths]
    paths += [_extra_path(prefix, *item) for item in (*extra("modextrapaths").items(), *paths_of_extensions)]
    paths += [path for path in standard if path.variable == "PYTHONPATH"]  # The last is searched first.
    variables = {
        f"EBROOT{variable_name(name)}": str(prefix),
        f"EBVERSION{variable_name(name)}": recipe.version if recipe else version.partition("-")[0],
        **dict(own_variables),
    }
    if recipe and (extensions := _extension_list(recipe)):
        variables[f"EBEXTSLIST{variable_name(name)}"] = extensions
    environment = Environment(_without_repeats(paths), variables, extra("modaliases"))
    return _with_extra_variables(environment, extra("modextravars"), settled)


def loaded(environments: Iterable[Environment], base: Mapping[str, str]) -> dict[str, str]:
    """The variables that change when the environments are loaded, in order, on top of `base`."""
    changed: dict[str, str] = {}
    for environment in environments:
        for path in environment.paths:
            value = changed.get(path.variable, base.get(path.variable))
            before = value.split(path.delimiter) if value else WHEN_UNSET.get(path.variable, [])
            kept = [entry for entry in before if entry not in path.entries]
            changed[path.variable] = path.delimiter.join(
                [*path.entries, *kept] if path.prepend else [*kept, *path.entries]
            )
        for variable in environment.variables:
            pieces = environment.pieces(variable)
            pieces[1::2] = [changed.get(name, base.get(name, "")) for name in pieces[1::2]]
            changed[variable] = "".join(pieces)
    return changed


@functools.lru_cache(maxsize=1)  # A bundle is described again for each of its extensions.
def _extension_list(recipe: Recipe) -> str:
    return ",".join(f"{name}-{version}" if version else name for name, version in listed_extensions(recipe))


def _standard_paths(name: str, prefix: Path) -> list[SearchPath]:
    found = {variable: _existing(prefix, patterns)[::-1] for variable, patterns in _STANDARD_PATHS.items()}
    found["LIBRARY_PATH"] = [path for path in found["LIBRARY_PATH"] if not _has_only_python(path)]
    if name == "Python":  # Its own packages would come before every virtual environment.
        found["PYTHONPATH"] = []
    # Python reads no .pth file in a directory of PYTHONPATH. That of a module does under EBPYTHONPREFIXES, and any
    # other at least gets the directories that they name.
    if pth_files := [file for site in found["PYTHONPATH"] for file in _existing(Path(site), ["*.pth"])]:
        found["PYTHONPATH"] += [directory for file in pth_files for directory in _named_in(file)]
        found["EBPYTHONPREFIXES"] = [str(prefix)]
    if str(prefix / "lib64") in found["LIBRARY_PATH"]:  # Debian's CMake does not look there by itself.
        found["CMAKE_LIBRARY_PATH"] = [str(prefix / "lib64")]
    return [SearchPath(variable, tuple(entries)) for variable, entries in found.items()]


def _if_of_use(path: SearchPath) -> SearchPath:
    """The shell and the loader look into no subdirectory, and each entry slows the start of every program."""
    if path.variable not in ("PATH", "LD_LIBRARY_PATH"):
        return path
    return path.replace(entries=tuple(entry for entry in path.entries if next(os.walk(entry), ("", [], []))[2]))


def _has_only_python(directory: str) -> bool:
    return os.path.isdir(directory) and all(re.fullmatch(r"python\d[\d.]*", name) for name in os.listdir(directory))


def _named_in(pth_file: str) -> list[str]:
    """The directories and archives that a .pth file adds to Python's path."""
    try:
        lines = Path(pth_file).read_text(errors="replace").splitlines()
    except OSError:
        return []
    names = (line.rstrip() for line in lines if line.strip() and not line.startswith(("#", "import ", "import\t")))
    paths = (os.path.normpath(os.path.join(os.path.dirname(pth_file), name)) for name in names)
    return [path for path in paths if os.path.exists(path)]


def _without_repeats(paths: Iterable[SearchPath]) -> tuple[SearchPath, ...]:
    """An entry that is named again keeps its first place."""
    seen: dict[tuple[str, bool], set[str]] = {}
    unique = []
    for path in paths:
        earlier = seen.setdefault((path.variable, path.prepend), set())
        if entries := tuple(entry for entry in dict.fromkeys(path.entries) if entry not in earlier):
            unique.append(path.replace(entries=entries))
            earlier.update(entries)
    return tuple(unique)


def _with_extra_variables(
    environment: Environment, extra: Mapping[str, Any], settled: Mapping[str, str]
) -> Environment:
    known = {**settled, **environment.variables}
    variables, expanded, pushed = dict(environment.variables), [], []
    for variable, given in extra.items():
        options = given if isinstance(given, dict) else {"value": given}
        value = str(options["value"])
        if options.get("resolve_env_vars", True):
            value = re.sub(_REFERENCE, lambda found: known.get(found[1].strip("{}"), found[0]), value)
            if re.search(_REFERENCE, value):
                expanded.append(variable)
        if options.get("pushenv"):
            pushed.append(variable)
        variables[variable] = value
    return environment.replace(variables=variables, expanded=tuple(expanded), pushed=tuple(pushed))


def _extra_path(prefix: Path, variable: str, value: Any) -> SearchPath:
    spec = value if isinstance(value, dict) else {"paths": value}
    patterns = [spec["paths"]] if isinstance(spec["paths"], str) else spec["paths"]
    entries = [path for each in patterns for path in ([each] if os.path.isabs(each) else _existing(prefix, [each]))]
    if prepend := spec.get("prepend", True):  # Each is put in front in its turn, so the last comes first.
        entries.reverse()
    return SearchPath(_ALIASES.get(variable, variable), tuple(entries), spec.get("delimiter", ":"), prepend)


def _existing(prefix: Path, patterns: Iterable[str]) -> list[str]:
    """The matching paths that hold a file. A link within the prefix, as `lib64` often is, stands for its target."""
    paths: dict[str, str] = {}
    top = os.path.realpath(prefix)
    for pattern in patterns:
        for path in sorted(glob.glob(os.path.join(glob.escape(str(prefix)), pattern))):
            real = os.path.realpath(path)
            is_inside = f"{real}/".startswith(f"{top}/")
            paths.setdefault(real, os.path.normpath(f"{prefix}{real.removeprefix(top)}" if is_inside else path))
    return list(filter(_has_content, paths.values()))


def _has_content(path: str) -> bool:
    return os.path.isfile(path) or any(files for _, _, files in os.walk(path))
