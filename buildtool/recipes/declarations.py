"""What reading a recipe needs to know of easyblocks. They lie in a layer above, so the reader is handed this."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from buildtool.recipes.parameters import PARAMETERS, Parameter

_OWN_PREFIX = "EB_"
_SPELT_OUT = str.maketrans({"-": "_minus_", "+": "_plus_", ".": "_period_", "_": "_underscore_"})


class Declarations(NamedTuple):
    """What one easyblock declares. The defaults stand for an easyblock that is missing."""

    exists: bool = False
    parameters: Mapping[str, Parameter] = PARAMETERS
    """The common parameters and its own."""
    own_defaults: Mapping[str, Any] = {}
    """The default of each parameter that it adds or declares anew."""
    source_lists: Mapping[str, Parameter] = {}
    """Its parameters whose entries are sources."""
    source_urls: Sequence[str] = ()
    """Where the sources of a component or an extension are, if that gives no address."""
    templates: Sequence[tuple[str, str, str]] = ()
    """Templates that only its recipes have: a pattern for the start of their version, a name and a value."""
    extension_options: Mapping[str, Any] = {}
    """The options that its extensions have, unless the recipe says otherwise."""
    interpreter: str = ""
    sourceless_with: str = ""
    normalises_extension_names: bool = False
    for_gpus_with: str = ""
    is_alias: bool = False
    needs_sanity_check: bool = False
    """Whether it has no sanity check of its own, so that a recipe should bring one."""


class Easyblocks(Protocol):
    def declarations(self, name: str) -> Declarations:
        """What the easyblock of this name declares."""

    def for_extension(self, name: str, default: str) -> str:
        """The easyblock of the extension `name`, in a recipe whose `exts_defaultclass` is `default`."""

    def for_component(self, name: str, default: str) -> str:
        """The easyblock of the component `name`, in a recipe whose `default_easyblock` is `default`."""


class NoEasyblocks:
    """Reads recipes as if every easyblock were missing."""

    def declarations(self, name: str) -> Declarations:
        return Declarations()

    def for_extension(self, name: str, default: str) -> str:
        return default or own_easyblock(name)

    for_component = for_extension


def own_easyblock(package: str) -> str:
    """The name of the easyblock that is written for one package."""
    return _OWN_PREFIX + package.translate(_SPELT_OUT)


def is_for_one_package(easyblock: str) -> bool:
    return easyblock.startswith(_OWN_PREFIX)


def module_of(easyblock: str) -> str:
    """The module that holds an easyblock, if it ships."""
    module = easyblock.removeprefix(_OWN_PREFIX).lower()
    for word in ("_underscore_", "_minus_", "_period_"):
        module = module.replace(word, "_")
    return module
