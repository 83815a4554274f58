"""The sandbox's policy, as one value."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple, Self

from buildtool.base.frozen import Frozen

Means = Literal["namespaces", "landlock", "nothing"]


class Mount(NamedTuple):
    """A directory or a file that the child sees at `target`."""

    source: Path
    target: Path
    writable: bool = False


class Policy(Frozen):
    """What a child may reach. Where two paths disagree, the longer one counts."""

    means: Means
    temporary: Path
    """The child's own empty directory. With namespaces, /tmp and /var/tmp are folders in it."""
    confined: bool = True
    """False leaves the child all the user's rights, so that only `mounts` applies."""
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    """Paths that the child can read, and with namespaces cannot write, wherever they lie."""
    hidden: tuple[Path, ...] = ()
    mounts: tuple[Mount, ...] = ()
    """These need namespaces. Of two with one target, the later is seen."""
    isolated: bool = False
    """Whether it sees only the system and the paths above, and no other process. That needs namespaces."""
    network: bool = True
    """False leaves an isolated child with a loopback of its own."""

    def lets_write(self, path: Path) -> bool:
        if not self.confined:
            return True
        rights = dict.fromkeys(self.readable, False) | dict.fromkeys((*self.writable, self.temporary), True)
        rights |= {mount.target: mount.writable for mount in self.mounts}
        by_real_path = {real(each): right for each, right in rights.items()}
        path = real(path)
        return next((by_real_path[each] for each in (path, *path.parents) if each in by_real_path), False)

    def without_paths_in(self, directories: Collection[Path]) -> Self:
        """The policy without its paths in directories that are to be covered, which would show through the cover."""
        covered = set(map(real, directories))

        def outside(paths: tuple[Path, ...]) -> tuple[Path, ...]:
            return tuple(path for path in paths if covered.isdisjoint([real(path), *real(path).parents]))

        return self.replace(readable=outside(self.readable), writable=outside(self.writable))

    @property
    def held(self) -> str:
        """What confines the child, in the word that receipts and reports store."""
        if not self.confined:
            return "unconfined"
        if self.isolated:
            return "isolated with network" if self.network else "isolated"
        return self.means


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))
