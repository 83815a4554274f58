"""The easyblocks that installed Python packages offer."""

import contextlib
import functools
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "buildtool.easyblocks"


@functools.cache
def entry_points() -> dict[str, "EntryPoint"]:
    # Most sites have none, and importlib.metadata takes longer to load than a small plan takes to make.
    if not (_has_other_finders() or any(map(_may_offer_some, sys.path))):
        return {}
    import importlib.metadata

    return {point.name: point for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def _has_other_finders() -> bool:
    """Whether packages may be found elsewhere than on `sys.path`."""
    return sum(hasattr(finder, "find_distributions") for finder in sys.meta_path) > 1


def _may_offer_some(location: str) -> bool:
    try:
        names = os.listdir(location or ".")
    except OSError:
        return os.path.isfile(location)  # It is a zip file.
    for name in names:
        if name.lower().endswith((".dist-info", "egg-info")):
            with contextlib.suppress(OSError), open(os.path.join(location, name, "entry_points.txt"), "rb") as file:
                if ENTRY_POINTS.encode() in file.read():
                    return True
    return False
