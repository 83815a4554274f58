"""Where things are in an install tree. It is EasyBuild's layout, so the two tools can share one."""

from pathlib import Path
from typing import NamedTuple

OWN = ".bt"
"""The name of `bt`'s own directory, in a prefix and beside the prefixes."""
MODULE_EXTENSIONS = {"Lua": ".lua", "Tcl": ""}


class Layout(NamedTuple):
    root: Path
    throwaway: frozenset[str] = frozenset()
    """Packages that one run builds only to report on, in a tree of its own, on top of what this one has."""
    throwaway_root: Path = Path()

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
        return self.of(module).software / module

    def beside(self, module: str, role: str) -> Path:
        """A hidden neighbour of a prefix. Being in the same directory, the two can be renamed into each other."""
        prefix = self.prefix(module)
        return prefix.with_name(f".{prefix.name}.{role}")

    def module_file(self, module: str, syntax: str, moduleclass: str = "all") -> Path:
        return self.of(module).root / "modules" / moduleclass / f"{module}{MODULE_EXTENSIONS[syntax]}"

    def journal(self, module: str) -> Path:
        return self.of(module).journals / f"{module.replace('/', '@')}.json"

    def easybuild_lock(self, module: str) -> Path:
        return self.software / ".locks" / f"{str(self.prefix(module)).replace('/', '_')}.lock"
