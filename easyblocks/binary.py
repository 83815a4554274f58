from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import FLAG, TEXT, TEXTS, Build, EasyBlock, Parameter, Recipe, Source


class Binary(EasyBlock):
    """Copy the sources to the prefix, or run their installer."""

    parameters: ClassVar = {
        "extract_sources": Parameter(FLAG, False, "Unpack the sources first, as is always done for a component."),
        "install_cmd": Parameter(TEXT, None, "The command that installs, in place of copying."),
        "install_cmds": Parameter(TEXTS, (), "Several such commands."),
        "prepend_to_path": Parameter(TEXTS, [""], "Directories of the prefix to put on PATH."),
        "staged_install": Parameter(FLAG, False, "Install into the build directory, and copy that to the prefix."),
    }
    prebuilt = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        if recipe["install_cmd"] and recipe["install_cmds"]:
            yield "install_cmds", "set either 'install_cmd' or 'install_cmds'"

    def extract(self, build: Build, source: Source) -> None:
        is_component = build.recipe.listed_at and not build.is_extension
        if build["extract_sources"] or is_component:
            build.unpack(source)
            return
        copy = build.build_dir / Path(source.filename).name
        build.copy(build.file(source), copy)
        copy.chmod(0o755)

    def test(self, build: Build) -> None:
        if isinstance(build["runtest"], str):
            build.run(build["runtest"])

    def install(self, build: Build) -> None:
        if not build["staged_install"]:
            self._install_into_prefix(build)
            return
        staged = build.build_dir / "staged"
        with build.installing_into(staged):
            self._install_into_prefix(build)
        build.copy(staged, build.prefix)

    def _install_into_prefix(self, build: Build) -> None:
        commands = [build["install_cmd"]] if build["install_cmd"] else build["install_cmds"]
        for command in commands:
            build.run(command, step="install")
        if not commands:
            self.copy_files(build)

    def copy_files(self, build: Build) -> None:
        if build.source_dir != build.prefix:
            build.copy(build.source_dir, build.prefix)

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"PATH": build["prepend_to_path"]}
