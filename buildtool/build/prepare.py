"""The steps that turn a recipe's files into a source tree: extract and patch."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from buildtool.build.running import RunningBuild
from buildtool.errors import BuildError
from buildtool.recipes.inputs import Patch, Source
from buildtool.recipes.templates import fill
from buildtool.sources.patch import guess_level, normalised
from buildtool.sources.unpack import unpack


def extract(build: RunningBuild, files: Mapping[str, Path]) -> None:
    for index, source in enumerate(build.recipe.sources):
        _extract_one(build, source, files[source.filename])
        if index == 0:
            build.source_dir = _top_of(build.build_dir)
    build.cwd = build.source_dir


def enter_start_dir(build: RunningBuild) -> None:
    if start_dir := build["start_dir"]:
        if not (build.source_dir / start_dir).is_dir():
            there = ", ".join(sorted(os.listdir(build.source_dir))[:8])
            raise BuildError(
                build.recipe.describe(
                    "start_dir", f"{build.source_dir} has no directory {start_dir}", f"it has: {there}"
                )
            )
        build.cwd = build.source_dir = Path(os.path.normpath(build.source_dir / start_dir))


def _extract_one(build: RunningBuild, source: Source, path: Path) -> None:
    build.channels.log.say(f"unpacking {source.filename}")
    if not source.extract_cmd:
        unpack(path, source.filename, build.build_dir, build["unpack_options"])
        return
    # The command may move, change or go by the name of its file, so it gets a copy with the recipe's name.
    copy = build.build_dir.with_name("inputs") / Path(source.filename).name
    copy.parent.mkdir(exist_ok=True)
    shutil.copy(path, copy)
    build.cwd = build.build_dir
    build.run(fill(source.extract_cmd, build.templates).replace("%s", shlex.quote(str(copy))).replace("%%", "%"))


def _top_of(directory: Path) -> Path:
    while len(entries := [each for each in directory.iterdir() if not each.name.startswith(".")]) == 1:
        if entries[0].is_symlink() or not entries[0].is_dir():
            break
        directory = entries[0]
    return directory


def apply_patches(build: RunningBuild, files: Mapping[str, Path]) -> None:
    for patch in build.recipe.patches:
        _apply(build, patch, files[patch.source.filename])
    build.cwd = build.source_dir


def _apply(build: RunningBuild, patch: Patch, path: Path) -> None:
    name = Path(patch.source.filename).name
    build.cwd = build.source_dir / fill(patch.directory, build.templates)
    if patch.copy:
        is_directory = build.cwd.is_dir() or patch.directory.endswith("/")
        target = build.cwd / name if is_directory else build.cwd
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
        return
    folder = build.build_dir.with_name("inputs") / "patches" / name
    folder.mkdir(parents=True, exist_ok=True)
    unpack(path, name, folder)
    ready = next(folder.iterdir())
    ready.write_bytes(content := normalised(ready))
    level = guess_level(content, name, build.cwd) if patch.level is None else patch.level
    build.run(f"patch --batch --forward -p{level} -i {shlex.quote(str(ready))}")
