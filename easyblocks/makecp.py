import glob
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import FLAG, LIST, TEXT, TEXTS, Build, BuildError, Parameter, Recipe
from easyblocks.configuremake import ConfigureMake


class MakeCp(ConfigureMake):
    """Build with make, and copy the results."""

    parameters: ClassVar = {
        "files_to_copy": Parameter(
            LIST, (), "Globs to copy to the prefix, or `([globs], directory)`, in which `(old, new)` renames."
        ),
        "with_configure": Parameter(FLAG, False, "Run configure first."),
    }

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        for entry in recipe["files_to_copy"]:
            is_pair = LIST.accepts(entry) and len(entry) == 2 and _are_globs(entry[0]) and TEXT.accepts(entry[1])
            if not (TEXT.accepts(entry) or is_pair):
                yield "files_to_copy", f"{entry!r} is neither a glob nor ([globs], directory)"

    def configure(self, build: Build) -> None:
        if build["with_configure"]:
            super().configure(build)

    def install(self, build: Build) -> None:
        for entry in build["files_to_copy"]:
            patterns, directory = (entry, "") if isinstance(entry, str) else entry
            (build.prefix / directory).mkdir(parents=True, exist_ok=True)
            for pattern in [patterns] if isinstance(patterns, str) else patterns:
                self._copy(build, pattern, build.prefix / directory)

    def _copy(self, build: Build, written: str | Sequence[str], directory: Path) -> None:
        pattern, name = written.partition(" ")[::2] if isinstance(written, str) else written
        above = [each for each in build.source_dir.parents if each.is_relative_to(build.build_dir)]
        for base in (build.cwd, build.source_dir, *above):
            if found := sorted(glob.glob(pattern, root_dir=base)):
                for path in found:  # A link that is named stands for its target, which may not be copied itself.
                    build.copy((base / path).resolve(), directory / (name or Path(path).name))
                return
        raise BuildError(
            build.recipe.describe("files_to_copy", f"nothing in {build.cwd} matches '{pattern}'", near=pattern)
        )


def _are_globs(value: Any) -> bool:
    if not LIST.accepts(value):
        return TEXT.accepts(value)
    return all(TEXT.accepts(each) or (TEXTS.accepts(each) and len(each) == 2) for each in value)
