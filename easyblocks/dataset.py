from collections.abc import Iterable
from typing import ClassVar

from buildtool.build.api import FLAG, TEXTS, UNIMPLEMENTED, Build, EasyBlock, Parameter, Recipe, Source


class Dataset(EasyBlock):
    """Put the files of `data_sources` in the prefix."""

    parameters: ClassVar = {
        "extract_sources": Parameter(FLAG, True, "False copies the files as they are."),
        "object_storage_ignore_dirs": Parameter(
            TEXTS, (), "No effect: every file lies in the prefix itself.", affects_install=False
        ),
        "cleanup_data_sources": UNIMPLEMENTED._replace(default=False),
        "data_install_path": UNIMPLEMENTED,
    }
    prebuilt = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        if any(not patch.after_install for patch in recipe.patches):
            yield "patches", "a data set has no build directory to patch; use 'postinstallpatches'"

    def extract(self, build: Build, source: Source) -> None:
        """Data sets are large, so they go straight into the prefix, in the install step."""

    def install(self, build: Build) -> None:
        for source in build.recipe.sources:
            if build["extract_sources"]:
                build.unpack(source, build.prefix)
            else:
                build.copy(build.file(source), build.prefix / source.filename)
