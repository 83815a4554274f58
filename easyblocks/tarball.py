from typing import ClassVar

from buildtool.build.api import DICTIONARY, TEXT, Build, EasyBlock, Parameter, one_of


class Tarball(EasyBlock):
    """Copy the unpacked source to the prefix."""

    parameters: ClassVar = {
        "install_type": Parameter(one_of("merge", "subdir"), None, "`subdir` copies it to a directory of its name."),
        "preinstall_cmd": Parameter(TEXT, None, "A command to run first."),
        "options": Parameter(DICTIONARY, {}, "As an extension: its `modulename`."),
    }
    prebuilt = True

    def install(self, build: Build) -> None:
        commands = (build["preinstallopts"].rstrip("&; \n"), build["preinstall_cmd"])
        if any(commands):
            build.run(" && ".join(filter(None, commands)))
        target = build.prefix / build.recipe.name.lower() if build["install_type"] == "subdir" else build.prefix
        with_its_top = build.is_extension and not build["start_dir"]
        if build.source_dir != target:
            build.copy(build.build_dir if with_its_top else build.source_dir, target)
