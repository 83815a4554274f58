"""The steps that turn a recipe's files into a source tree: extract and patch."""

import os
import shlex
import shutil
from pathlib import Path

from buildtool.base.errors import BuildError
from buildtool.base.files import is_inside
from buildtool.build.api import EasyBlock
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.recipes.inputs import Patch
from buildtool.recipes.templates import fill
from buildtool.sources.patch import guess_level, normalised
from buildtool.sources.unpack import unpack


def extract(build: CurrentBuild, block: EasyBlock) -> None:
    before = set(os.listdir(build.build_dir))  # Components share a build directory.
    for index, source in enumerate(build.recipe.sources):
        block.extract(build, source)
        if index == 0:
            build.source_dir = _top_of(build.build_dir, before)
    build.cwd = build.source_dir


def enter_start_dir(build: CurrentBuild, *, of_component: bool = False) -> None:
    if start_dir := build["start_dir"]:
        bases = [build.build_dir, build.source_dir] if of_component else [build.source_dir]
        candidates = [base / start_dir for base in bases]
        if str(build.source_dir).endswith(start_dir):  # The recipe names the archive's top directory.
            candidates.append(build.source_dir)
        if not (found := next(filter(Path.is_dir, candidates), None)):
            message = f"{bases[0]} has no directory {start_dir}"
            hint = f"it has: {', '.join(sorted(os.listdir(bases[0]))[:8])}"
            raise BuildError(build.recipe.describe("start_dir", message, hint))
        build.source_dir = Path(os.path.normpath(found))
    elif of_component:
        build.source_dir = build.build_dir
    build.cwd = build.source_dir


def _top_of(directory: Path, others: set[str]) -> Path:
    while len(names := [name for name in os.listdir(directory) if name[0] != "." and name not in others]) == 1:
        if (directory / names[0]).is_symlink() or not (directory / names[0]).is_dir():
            break
        directory, others = directory / names[0], set()
    return directory


def apply_patches(build: CurrentBuild, *, after_install: bool = False) -> None:
    cwd = build.cwd
    for patch in build.recipe.patches:
        if patch.after_install == after_install:
            _apply(build, patch, build.files[patch.source.filename])
    build.cwd = cwd


def _apply(build: CurrentBuild, patch: Patch, path: Path) -> None:
    name = Path(patch.source.filename).name
    build.cwd = (build.prefix if patch.after_install else build.source_dir) / fill(patch.directory, build.templates)
    if (
        not (build.cwd.exists() or patch.after_install)
        and (other := build.build_dir / build.fill(patch.directory)).is_dir()
    ):
        build.cwd = other  # As components name it.
    if patch.copy:
        is_directory = build.cwd.is_dir() or patch.directory.endswith("/")
        target = build.cwd / name if is_directory else build.cwd
        build.refuse_link_out(target.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink() and not is_inside(target, build.prefix if patch.after_install else build.build_dir):
            target.unlink()
        shutil.copyfile(path, target)
        shutil.copymode(path, target)
        return
    build.refuse_link_out(build.cwd)
    folder = build.scratch / "patches" / build.build_dir.name / name  # Extensions are patched side by side.
    folder.mkdir(parents=True, exist_ok=True)
    unpack(path, name, folder)
    ready = next(folder.iterdir())
    content = normalised(ready)
    ready.unlink()  # A patch that came in an archive may be a link.
    ready.write_bytes(content)
    level = guess_level(content, name, build.cwd) if patch.level is None else patch.level
    build.run(f"patch --batch --forward -p{level} -i {shlex.quote(str(ready))} {patch.options}".strip())
