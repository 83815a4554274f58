"""Toolchains and dependencies as a recipe writes them, and the module names that follow."""

import functools
import os
from typing import Any, NamedTuple

from buildtool.base.diagnostics import Invalid
from buildtool.recipes import value_types


class ToolchainName(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return self.name if self == SYSTEM else f"{self.name}/{self.version}"


SYSTEM = ToolchainName("system", "system")


def full_version(version: str, toolchain: ToolchainName, suffix: str) -> str:
    return version + ("" if toolchain == SYSTEM else f"-{toolchain.name}-{toolchain.version}") + suffix


class Dependency(NamedTuple):
    name: str
    version: str
    suffix: str = ""
    toolchain: ToolchainName | None = None
    """Its toolchain, or None to search the hierarchy of the parent's toolchain."""
    external: bool = False

    def module(self, toolchain: ToolchainName) -> str:
        return self.name if self.external else f"{self.name}/{full_version(self.version, toolchain, self.suffix)}"


def read_toolchain(value: Any) -> ToolchainName:
    match value:
        case True | {"name": "system"} | ("system", _):
            return SYSTEM
        case {"name": name, "version": version} | (name, version):
            check = value_types.PATH_PART.check
            return ToolchainName(check("a toolchain's name", name), check("a toolchain's version", version))
    raise Invalid(
        f"{value_types.brief(value)} is not a toolchain", "write SYSTEM, or {'name': 'GCC', 'version': '13.2.0'}"
    )


def for_this_architecture(value: Any) -> Any:
    """The choice from `{'arch=x86_64': ..., 'arch=*': ...}`; any other value as it is."""
    if not isinstance(value, dict):
        return value
    for key in (f"arch={os.uname().machine}", "arch=*"):
        if key in value:
            return value[key]
    raise Invalid(f"{value_types.brief(value)} has no entry for 'arch={os.uname().machine}'", "add one, or 'arch=*'")


def read_dependencies(entries: list[Any]) -> list[Dependency]:
    """The dependencies, not yet checked for templates that could not be filled."""
    dependencies = []
    for entry in entries:
        match entry:
            case [[*_], *_]:
                raise Invalid("bt does not implement a list of dependencies for each round of a build")
            case (str(module), "EXTERNAL_MODULE"):
                dependencies.append(Dependency(module, "", external=True))
            case (str(name), version, *rest) if len(rest) <= 2:
                try:
                    if (version := for_this_architecture(version)) is not False:
                        version = value_types.TEXT.check(f"the version of {name}", version)
                        suffix = value_types.TEXT.check(f"the version suffix of {name}", rest[0] or "") if rest else ""
                        toolchain = read_toolchain(rest[1]) if len(rest) == 2 else None
                        dependencies.append(Dependency(name, version, suffix, toolchain))
                except Invalid as invalid:
                    raise Invalid(invalid.message, invalid.hint, near=name) from None
            case _:
                raise Invalid(f"{value_types.brief(entry)} is not a dependency", "write [('name', 'version'), ...]")
    return dependencies


@functools.lru_cache(maxsize=4096)  # Recipes name the same few again and again.
def check_dependency(dependency: Dependency) -> Dependency:
    if not dependency.external:
        value_types.PATH_PART.check("a dependency's name", dependency.name)
        value_types.PATH_PART.check(f"the version of {dependency.name}", dependency.version)
        value_types.AFFIX.check(f"the version suffix of {dependency.name}", dependency.suffix)
    return dependency
