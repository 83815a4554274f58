from collections.abc import Iterable, Mapping
from typing import Any

from buildtool.build.api import Build
from easyblocks.configuremake import ConfigureMake


class EB_flex(ConfigureMake):
    """flex, also under the names that POSIX makefiles call."""

    def install(self, build: Build) -> None:
        super().install(build)
        build.link("bin/lex", "flex")
        build.link("bin/lex++", "flex++")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/flex", "bin/lex", "bin/lex++", "include/FlexLexer.h", "lib/libfl.a"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return ["echo %% | lex -t > scanner.c && grep -q yylex scanner.c"]  # flex runs m4 for this.
