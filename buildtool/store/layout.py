"""Where things are in an install tree. It is EasyBuild's layout, so the two tools can share one."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

OWN = ".bt"
"""The name of `bt`'s own directory, in a prefix and beside the prefixes."""
MODULE_EXTENSIONS = {"Lua": ".lua", "Tcl": ""}


class Placement(NamedTuple):
    """A module's place in a hierarchy."""

    path: str
    loads: tuple[str, ...]
    """Its dependencies by their short names, without those that had to be loaded to see it."""
    opens: str
    """The directory of the modules that loading it brings into view."""


class Layout(NamedTuple):
    root: Path
    throwaway: frozenset[str] = frozenset()
    """Packages that one run builds only to report on, in a tree of its own, on top of what this one has."""
    throwaway_root: Path = Path()
    hierarchical: bool = False
    module_paths: Mapping[str, str] = MappingProxyType({})
    """Where in a hierarchy each package's module file is. Its prefix, and bt's name for it, stay the same."""

    def of(self, module: str) -> "Layout":
        """The tree that a package is in."""
        return Layout(self.throwaway_root) if module in self.throwaway else self

    @property
    def software(self) -> Path:
        return self.root / "software"

    @property
    def modules(self) -> Path:
        return self.root / "modules" / "all"

    @property
    def journals(self) -> Path:
        return self.software / OWN / "journal"

    @property
    def lock_file(self) -> Path:
        return self.software / OWN / "locks"

    def prefix(self, module: str) -> Path:
        return self.of(module).root / f"software/{module}"

    def beside(self, module: str, role: str) -> Path:
        """A hidden neighbour of a prefix. Being in the same directory, the two can be renamed into each other."""
        prefix = self.prefix(module)
        return prefix.with_name(f".{prefix.name}.{role}")

    def module_file(self, module: str, syntax: str, moduleclass: str = "all") -> Path:
        name = self.module_paths.get(module, module) + MODULE_EXTENSIONS[syntax]
        return self.of(module).root.joinpath("modules", moduleclass if module not in self.module_paths else "all", name)

    def alias_file(self, module: str, syntax: str) -> Path:
        return self.module_file(module, syntax).with_name(f".modulerc{MODULE_EXTENSIONS[syntax]}")

    def journal(self, module: str) -> Path:
        return self.of(module).journals / f"{module.replace('/', '@')}.json"

    def dependency_mark(self, module: str) -> Path:
        return self.of(module).software / OWN / "dependencies" / module.replace("/", "@")

    def easybuild_lock(self, module: str) -> Path:
        return self.software / ".locks" / f"{str(self.prefix(module)).replace('/', '_')}.lock"
