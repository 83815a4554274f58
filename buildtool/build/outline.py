"""What an easyblock says about an extension, so that it can be built beside others."""

from collections.abc import Collection
from typing import NamedTuple

from buildtool.base.errors import BuildError

ANYTHING = "*"
"""The name that every extension provides."""
ANY_PROGRAM = "program:*"
"""The name that an extension provides if it has a file in `bin` or `sbin`. It also provides `program:NAME`."""
ANY_LIBRARY = "library:*"
"""The name that an extension provides if it has headers or libraries where a compiler looks for them."""


class Outline(NamedTuple):
    """An extension as its own metadata describes it. The names are the easyblock's choice, such as `R:Rcpp`."""

    provides: Collection[str]
    """The names by which others declare that they need it."""
    needs: Collection[str] = ()
    """The names that its build needs. One that no earlier extension provides is taken to come from elsewhere."""
    needs_to_run: Collection[str] = ()
    """The further names that a build needs in order to use this extension."""


class NeedsPrefix(BuildError):
    """An easyblock raises this in a build aside, to have the extension built again in its turn and in the prefix."""
