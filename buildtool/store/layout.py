"""Where things are in an install tree. It is EasyBuild's layout, so the two tools can share one."""

import os
from collections.abc import Iterable, Mapping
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
    """Its dependencies by their short names, without the compiler and MPI that must be loaded to see it."""
    opens: str
    """The directory that loading it adds to MODULEPATH, if any."""


class Layout(NamedTuple):
    root: Path
    throwaway: frozenset[str] = frozenset()
    """The packages that a run builds only for a test report. They go under `throwaway_root`."""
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
    def first_modules(self) -> Path:
        """The directory that users give to `module use`."""
        return self.modules / "Core" if self.hierarchical else self.modules

    @property
    def journals(self) -> Path:
        return self.software / OWN / "journal"

    @property
    def lock_file(self) -> Path:
        return self.software / OWN / "locks"

    def prefix(self, module: str) -> Path:
        return self.of(module).root / f"software/{module}"

    def modules_holding(self, paths: Iterable[str]) -> list[str]:
        """The modules in whose prefixes these paths are."""
        top = f"{self.software}/"
        below = (path.removeprefix(top).split("/") for path in map(os.path.normpath, paths) if path.startswith(top))
        return sorted({"/".join(parts[:2]) for parts in below if len(parts) > 1})

    def directory(self, module: str) -> Path:
        """Where an install's files are: its prefix, or what that links to, as to a larger disk."""
        prefix = self.prefix(module)
        return Path(os.path.realpath(prefix)) if prefix.is_symlink() else prefix

    def beside(self, module: str, role: str) -> Path:
        """The hidden path `.VERSION.ROLE` next to an install.

        Being in one directory, the two can be swapped by renaming.
        """
        directory = self.directory(module)
        return directory.with_name(f".{directory.name}.{role}")

    def module_file(self, module: str, syntax: str, moduleclass: str = "all") -> Path:
        name = self.module_paths.get(module, module) + MODULE_EXTENSIONS[syntax]
        return self.of(module).root.joinpath("modules", moduleclass if module not in self.module_paths else "all", name)

    def alias_file(self, module: str, syntax: str) -> Path:
        return self.module_file(module, syntax).with_name(f".modulerc{MODULE_EXTENSIONS[syntax]}")

    def journal(self, module: str) -> Path:
        return self.of(module).journals / f"{module.replace('/', '@')}.json"

    @property
    def outdated_marks(self) -> Path:
        return self.software / OWN / "outdated"

    def leftovers_mark(self, module: str) -> Path:
        return self.of(module).software / OWN / "leftovers" / module.replace("/", "@")

    def commit_mark(self, group: str) -> Path:
        """The file whose existence commits all the transactions of a group."""
        return self.journals / f"{group}.commit"

    def dependency_mark(self, module: str) -> Path:
        return self.of(module).software / OWN / "dependencies" / module.replace("/", "@")

    def easybuild_lock(self, module: str) -> Path:
        return self.software / ".locks" / f"{str(self.prefix(module)).replace('/', '_')}.lock"
