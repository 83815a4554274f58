"""A build's identity: all that decides what its files are.

An install is outdated when its fingerprint differs from the one that a build would have now (`plan/outdated.py`).
Its key in a binary cache is the fingerprint's hash, and `--resume` compares the part that earlier steps used.
"""

from collections.abc import Mapping
from typing import Any

from buildtool.base.digest import digest
from buildtool.base.frozen import Frozen
from buildtool.recipes.recipe import Recipe, derived

FROM_THE_HOST = "host"
_COMPARED_ELSEWHERE = ("checksums", "name", "version", "versionprefix", "versionsuffix", "toolchain")
"""The parameters that get no digest.

Checksums are compared with the files that were really used, so that accepting one more repack changes nothing.
"""


class Fingerprint(Frozen):
    prefix: str
    parameters: dict[str, str]
    """A digest of each parameter that shapes the install."""
    sources: dict[str, str]
    """What pins each source and patch: its checksums with spaces between them, or a commit. Empty if nothing does."""
    code: dict[str, str]
    """The revision of each easyblock that ships, and a digest of each of the site's, and of its hooks."""
    settings: dict[str, str]
    """The settings that shape this install, CPU and GPU targets among them."""
    host: dict[str, str]
    """The version of each package that is taken from the host."""
    needs: dict[str, str]
    """Each direct dependency that is not filtered out: its own key, or FROM_THE_HOST."""
    node: dict[str, str]
    """The facts of the build node. Other nodes use the install too, so these count only for the cache key."""
    builds: dict[str, str]
    """The build id of each dependency that it was built with, indirect ones too.

    These are known only once the dependencies are installed, and a cache is asked before that. So they are not in the
    key, and a restore compares them instead.
    """

    @property
    def key(self) -> str:
        """The binary cache key.

        It is empty if a source is not pinned, since one key could then stand for different files.
        """
        import hashlib

        if not all(self.sources.values()):
            return ""
        return hashlib.sha256(ascii(_in_order(self.replace(builds={}).fields())).encode()).hexdigest()


@derived
def parameter_digests(recipe: Recipe) -> dict[str, str]:
    """A digest of each parameter that affects the install.

    Comments, layout, variables, and the order of parameters and of a dictionary's keys do not change it.
    """
    return {name: digest(_in_order(value)) for name, value in _shaping(recipe).items()}


@derived
def format_1_digests(recipe: Recipe) -> dict[str, str]:
    """The digests as receipts of format 1 have them, where the order of a dictionary's keys counts."""
    return {name: digest(value) for name, value in _shaping(recipe).items()}


def _shaping(recipe: Recipe) -> dict[str, Any]:
    return {
        name: value
        for name in sorted(recipe.values)
        if name not in _COMPARED_ELSEWHERE
        and (parameter := recipe.parameters.get(name))
        and parameter.affects_install
        and (value := recipe[name]) != parameter.default
        and (value or parameter.default or value is False)
    }


def _in_order(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _in_order(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return type(value)(map(_in_order, value))
    return value
