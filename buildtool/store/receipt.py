"""The receipt in a prefix: the truth about what is installed there."""

from pathlib import Path
from typing import Any

from buildtool.node.host import HostPackage
from buildtool.recipes.parts import Part
from buildtool.recipes.recipe import Recipe, derived
from buildtool.store.environment import Environment
from buildtool.store.layout import OWN
from buildtool.stored import Stored

_COMPARED_ELSEWHERE = ("checksums", "name", "version", "versionprefix", "versionsuffix", "toolchain")
"""Checksums are compared with the files that were really used, so that accepting one more repack changes nothing."""


class Receipt(Stored):
    FORMAT = 1

    id: str
    """Unique to one build. A transaction knows its own work by it."""
    module: str
    version: str
    versionsuffix: str
    inputs: dict[str, str]
    """A digest of each parameter that shapes the install."""
    sources: dict[str, str]
    """The SHA-256 of each source and patch that was used, by its name in the recipe."""
    dependencies: tuple[str, ...]
    builddependencies: tuple[str, ...]
    environment: Environment
    hostname: str
    os: str
    cpu_target: str
    """The least CPU that runs it, as archspec names it."""
    installed_at: str
    seconds: float
    bt_version: str
    host: tuple[HostPackage, ...] = ()
    """What it took from the host in place of modules, and needs to run."""
    build_host: tuple[HostPackage, ...] = ()
    """What it took from the host only to build."""
    key: str = ""
    """Its key in a binary cache; empty if it was not built in one go."""
    extensions: tuple[str, ...] = ()
    """The name of each, then a digest of its version and options."""


def receipt_path(prefix: Path) -> Path:
    return prefix.joinpath(OWN, "receipt.json")


def read_receipt(prefix: Path) -> Receipt | None:
    try:
        return Receipt.read(receipt_path(prefix))
    except (FileNotFoundError, NotADirectoryError):
        return None


def digest(value: Any) -> str:
    import hashlib

    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def extension_entry(part: Part) -> str:
    return f"{part.name} {digest([part.version, part.easyblock, sorted(part.values.items())])}"


@derived
def inputs_of(recipe: Recipe) -> dict[str, str]:
    """Comments, layout, variables and the order of parameters leave these as they are."""
    return {
        name: digest(value)
        for name in sorted(recipe.values)
        if name not in _COMPARED_ELSEWHERE
        and (parameter := recipe.parameters.get(name))
        and parameter.affects_install
        and (value := recipe[name]) != parameter.default
        and (value or parameter.default or value is False)
    }
