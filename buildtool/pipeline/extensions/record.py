"""What is kept about a built extension, and the identity that tells whether it can be reused."""

from collections.abc import Iterable
from pathlib import Path

from buildtool.base.digest import digest
from buildtool.base.errors import UsageError
from buildtool.base.frozen import Frozen
from buildtool.base.json_record import Stored

RECORDS = ".bt/extensions"
"""The folder of a prefix that has the record of each extension, under the extension's key."""
UNKNOWN = "?"
"""The name that an extension provides if nobody can tell what it does. Every build counts as having looked for it."""


class KeptOutline(Frozen):
    provides: tuple[str, ...]
    needs: tuple[str, ...]
    needs_to_run: tuple[str, ...]


class ExtensionRecord(Stored):
    FORMAT = 1

    name: str
    version: str
    outline: KeptOutline | None
    """None for an extension that keeps the listed order."""
    looked_for: tuple[str, ...]
    provides: tuple[str, ...]
    files: dict[str, str] | None
    """Its `trees.Listing`. None if copying files would not do what its build did."""
    seconds: float
    built_in_place: bool = False
    identity: str = ""
    """A digest of its key and of the extensions that it was built with. It is empty until the extension's turn."""

    def save(self, path: Path) -> None:
        """Write it without waiting for the disk: one that a crash has damaged is merely not reused."""
        path.write_text(self.to_json(indent=None))


def read_record(path: Path) -> ExtensionRecord | None:
    try:
        return ExtensionRecord.read(path)
    except (OSError, UsageError):
        return None


class Identities:
    """The identities of extensions, which are added in the listed order."""

    def __init__(self) -> None:
        self._of_providers: dict[str, str] = {}
        """For each name, a digest of the identities of all that have provided it so far."""

    def of_next(self, key: str, looked_for: Iterable[str]) -> str:
        found = sorted(name for name in looked_for if name in self._of_providers)
        return digest([key, [(name, self._of_providers[name]) for name in found]])

    def add(self, identity: str, provides: Iterable[str]) -> None:
        for name in provides:
            earlier = self._of_providers.get(name)
            self._of_providers[name] = digest([earlier, identity]) if earlier else identity
