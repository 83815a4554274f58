"""Templates such as `%(version)s`."""

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

CUDA_TEMPLATES = {
    "cuda_compute_capabilities": (",", "{dotted}"),
    "cuda_cc_cmake": (";", "{joined}"),
    "cuda_cc_nvhpc": (",", "cc{joined}"),
    "cuda_cc_semicolon_sep": (";", "{dotted}"),
    "cuda_cc_space_sep": (" ", "{dotted}"),
    "cuda_cc_space_sep_no_period": (" ", "{joined}"),
    "cuda_int_comma_sep": (",", "{joined}"),
    "cuda_int_semicolon_sep": (";", "{joined}"),
    "cuda_int_space_sep": (" ", "{joined}"),
    "cuda_sm_comma_sep": (",", "sm_{joined}"),
    "cuda_sm_space_sep": (" ", "sm_{joined}"),
}
BUILD_TEMPLATES = (
    *("builddir", "installdir", "mpi_cmd_prefix", "parallel", "python", "rpath_enabled", "start_dir"),
    *CUDA_TEMPLATES,
)
"""The templates that get their value only when a build starts."""

_TEMPLATE = re.compile(r"(?<!%)(%++)\((\w+)\)s")
DEPENDENCY_PREFIXES = {"CUDA": "cuda", "CUDAcore": "cuda", "Java": "java", "Perl": "perl", "Python": "py", "R": "r"}
_MACHINE = os.uname().machine
_FIXED = {
    "arch": _MACHINE,
    "cudaarch": {"aarch64": "_sbsa", "ppc64le": "_ppc64le"}.get(_MACHINE, ""),
    "jdkarch": {"x86_64": "x64"}.get(_MACHINE, _MACHINE),
    "software_commit": "",
    "sysroot": "",
}
_VERSION_SPANS = {
    "version_major": (0, 1),
    "version_minor": (1, 2),
    "version_patch": (2, 3),
    "version_major_minor": (0, 2),
    "version_minor_patch": (1, 3),
    "version_major_minor_patch": (0, 3),
}


def fill(value: Any, templates: Mapping[str, str]) -> Any:
    """`value` with its templates filled at any depth. Unknown ones stay, and `%%(name)s` means the text itself."""
    if isinstance(value, str):
        return _filled(value, templates) if "%(" in value else value
    if isinstance(value, dict):
        return {fill(key, templates): fill(item, templates) for key, item in value.items()}
    if value and isinstance(value, (list, tuple)):
        filled = [item if type(item) is str and "%(" not in item else fill(item, templates) for item in value]
        return filled if type(value) is list else tuple(filled)
    return [] if value == [] else value


def _filled(text: str, templates: Mapping[str, str]) -> str:
    start, uses = _split(text)
    pieces = [start]
    for percents, name, following in uses:
        escaped, is_template = divmod(len(percents), 2)
        if not is_template:
            pieces.append(f"{'%' * escaped}({name})s{following}")
        elif name in templates:
            pieces.append(f"{'%' * escaped}{templates[name]}{following}")
        else:
            pieces.append(f"{percents}({name})s{following}")
    return "".join(pieces)


@functools.lru_cache(maxsize=64)  # Each extension of a bundle has the same addresses.
def _split(text: str) -> tuple[str, list[tuple[str, str, str]]]:
    """The text before the first template, and for each its percent signs, its name and the text after it."""
    pieces = _TEMPLATE.split(text)
    return pieces[0], list(zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True))


def used_templates(value: Any) -> list[str]:
    """The names of the templates in a value, at any depth, in order."""
    if isinstance(value, str):
        return [name for percents, name, _ in _split(value)[1] if len(percents) % 2] if "%(" in value else []
    names: list[str] = []
    if isinstance(value, (dict, list, tuple)):
        for item in chain.from_iterable(value.items()) if isinstance(value, dict) else value:
            if not isinstance(item, str) or "%(" in item:
                names += used_templates(item)
    return names


@functools.lru_cache(maxsize=4096)  # Bundles have the same extensions in one version after another.
def package_templates(name: str, version: str) -> Mapping[str, str]:
    parts, lower = version.split("."), name.lower()
    templates = {key: ".".join(parts[start:end]) for key, (start, end) in _VERSION_SPANS.items() if end <= len(parts)}
    templates.update(
        _FIXED, name=name, namelower=lower, nameletter=name[:1], nameletterlower=lower[:1], version=version
    )
    return templates


def cuda_templates(capabilities: Sequence[str]) -> dict[str, str]:
    return {
        name: separator.join(form.format(dotted=each, joined=each.replace(".", "")) for each in capabilities)
        for name, (separator, form) in CUDA_TEMPLATES.items()
        if capabilities
    }


def dependency_templates(versions: Iterable[tuple[str, str]]) -> dict[str, str]:
    """`pyver`, `cudashortver` and their like, from the names and versions of dependencies."""
    templates: dict[str, str] = {}
    for name, version in versions:
        if prefix := DEPENDENCY_PREFIXES.get(name):
            parts = version.split(".")
            templates |= {
                f"{prefix}ver": version,
                f"{prefix}majver": parts[0],
                f"{prefix}shortver": ".".join(parts[:2]),
            }
            if len(parts) > 1:
                templates[f"{prefix}minver"] = parts[1]
    return templates
