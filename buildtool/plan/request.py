"""What a plan is asked for."""

from collections.abc import Container, Sequence
from typing import Literal

from buildtool.base.frozen import Frozen
from buildtool.recipes.recipe import Recipe

Extent = Literal["whole", "extensions", "module"]


class BuildOptions(Frozen):
    """Which packages are built, and how much of each."""

    rebuild: bool = False
    rebuild_outdated: bool = False
    rebuild_dependents: bool = False
    keep_outdated: bool = False
    """Whether a named package stays though it is outdated, as the entries of an easystack do."""
    report: bool = False
    """Whether a test report is asked for, so that the named packages are really built."""
    only_deps: bool = False
    resume: bool = False
    extent: Extent = "whole"
    """`extensions` is `--skip`, and `module` is `--module-only`."""


class Request(BuildOptions):
    recipes: Sequence[Recipe] = ()
    known: Sequence[Recipe] = ()
    """The recipes that earlier entries of an easystack install."""
    failed_builds: Container[str] = ()
    """The modules that have a failed build, which `resume` may continue."""
