import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from buildtool.build.api import TEXTS, Build, BuildError, Parameter, Recipe, list_of
from easyblocks.makecp import MakeCp


class CmdCp(MakeCp):
    """Run a command for each source, and copy the results."""

    parameters: ClassVar = {
        "cmds_map": Parameter(
            list_of("a list of (pattern, command)", TEXTS),
            [(".*", "$CC $CFLAGS %(source)s -o %(target)s")],
            "For each source, the first command whose pattern matches its name.",
        )
    }

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ()

    def compile(self, build: Build) -> None:
        for source in build.recipe.sources:
            name = Path(source.filename).name
            if not (commands := [command for pattern, command in build["cmds_map"] if re.match(pattern, name)]):
                raise BuildError(build.recipe.describe("cmds_map", f"no pattern matches {name}"))
            path = build.build_dir / name if (build.build_dir / name).is_file() else build.file(source)
            command = commands[0].replace("%(source)s", shlex.quote(str(path))).replace("%%", "%")
            build.run(command.replace("%(target)s", shlex.quote(Path(name).stem)))
