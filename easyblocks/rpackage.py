import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from buildtool.build.api import DICTIONARY, FLAG, TEXT, Build, EasyBlock, Outline, Parameter, Recipe


class RPackage(EasyBlock):
    """Install with R CMD INSTALL."""

    parameters: ClassVar = {
        "options": Parameter(DICTIONARY, {}, "`modulename`: what to load as a check, or False."),
        "exts_subdir": Parameter(TEXT, "", "The directory of the prefix to install into."),
        "unpack_sources": Parameter(FLAG, None, "No effect: bt always does so.", affects_install=False),
    }
    interpreter = "R"

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["R"]

    def outline(self, build: Build) -> Outline | None:
        from easyblocks.support.r_packages import outline_of

        # An option may name another library, and an install into R's own updates the index there.
        if build["installopts"] or build.root("R") == str(build.prefix):
            return None
        return outline_of(build)

    def provides(self, build: Build, files: Sequence[str]) -> Iterable[str] | None:
        from easyblocks.support.r_packages import provided_by

        return provided_by(build["exts_subdir"], files)

    def install(self, build: Build) -> None:
        from easyblocks.support.r_packages import watching_r

        library = build.destination / build["exts_subdir"]
        library.mkdir(parents=True, exist_ok=True)
        with watching_r(build, library):
            build.run(f"R CMD INSTALL . --library={library} --no-clean-on-error", step="install")

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"R_LIBS_SITE": build["exts_subdir"]}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"dirs": [os.path.join(build["exts_subdir"], build.recipe.name)]}

    def presence_test(self, build: Build, name: str) -> str:
        return f"R -q --no-save -e {shlex.quote(f'library({json.dumps(name)})')}"
