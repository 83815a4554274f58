import json
import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import DICTIONARY, FLAG, TEXT, Build, EasyBlock, Parameter, Recipe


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

    def install(self, build: Build) -> None:
        library = build.prefix / build["exts_subdir"]
        library.mkdir(parents=True, exist_ok=True)
        build.run(f"R CMD INSTALL . --library={library} --no-clean-on-error", step="install", parallel=True)

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"R_LIBS_SITE": build["exts_subdir"]}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"dirs": [os.path.join(build["exts_subdir"], build.recipe.name)]}

    def presence_test(self, build: Build, name: str) -> str:
        return f"R -q --no-save -e {shlex.quote(f'library({json.dumps(name)})')}"
