"""All that an easyblock sees. The pipeline around it (fetch, unpack, patch, check, publish) is not its business."""

import importlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from buildtool.base.errors import BuildError
from buildtool.build.easyblock import EasyBlock
from buildtool.build.outline import ANY_LIBRARY, ANY_PROGRAM, ANYTHING, NeedsPrefix, Outline
from buildtool.build.protocol import Build, CommandResult, Dependency
from buildtool.recipes.inputs import Source
from buildtool.recipes.language.constants import PYPI_SOURCE
from buildtool.recipes.names import variable_name
from buildtool.recipes.parameters import OWN_OPTIONS, UNIMPLEMENTED, Parameter
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.value_types import (
    COUNT,
    DICTIONARY,
    FLAG,
    LIST,
    TEXT,
    TEXT_OR_TEXTS,
    TEXTS,
    either,
    list_of,
    one_of,
    record,
)
from buildtool.recipes.versions import version_key
from buildtool.toolchains.cuda import compiler_problem
from buildtool.toolchains.table import MPI_LIBRARIES

if TYPE_CHECKING:
    from buildtool.build.options import cmake_options, configure_options
    from buildtool.build.steps import Step
else:

    def __getattr__(name):
        """Load a name that only builds need on its first use, since every plan imports this module."""
        if module := {"Step": "steps", "cmake_options": "options", "configure_options": "options"}.get(name):
            return getattr(importlib.import_module(f"buildtool.build.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "ANYTHING",
    "ANY_LIBRARY",
    "ANY_PROGRAM",
    "COUNT",
    "DICTIONARY",
    "FLAG",
    "LIST",
    "MPI_LIBRARIES",
    "OWN_OPTIONS",
    "PYPI_SOURCE",
    "TEXT",
    "TEXTS",
    "TEXT_OR_TEXTS",
    "UNIMPLEMENTED",
    "Build",
    "BuildError",
    "CommandResult",
    "Dependency",
    "EasyBlock",
    "NeedsPrefix",
    "Outline",
    "Parameter",
    "Recipe",
    "Source",
    "Step",
    "cmake_options",
    "compiler_problem",
    "configure_options",
    "either",
    "list_of",
    "one_of",
    "record",
    "resource_mistakes",
    "variable_name",
    "version_key",
]


def resource_mistakes(declared: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    """Each key of a declaration of resources that is wrong, and how."""
    from buildtool.node.resources import mistakes

    return mistakes(declared)
