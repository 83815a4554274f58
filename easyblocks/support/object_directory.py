"""The directory of a build outside the source tree."""

import itertools
import shutil
from pathlib import Path

from buildtool.build.api import Build

_NAME = "easybuild_obj"


def unused_object_directory(build: Build) -> Path:
    """Recipes reach it by these names. Each component has its own, and may read from that of an earlier one."""
    if not (build.recipe.listed_at or build.recipe.values.get("components")):
        shutil.rmtree(build.build_dir / _NAME, ignore_errors=True)  # A resumed build has left one.
    names = itertools.chain([_NAME], (f"{_NAME}_{number}" for number in itertools.count()))
    return next(path for name in names if not (path := build.build_dir / name).exists())
