from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, Build, Parameter
from easyblocks.configuremake import ConfigureMake

_BUNDLED = {"bzip2": "bzip2", "cURL": "curl", "libarchive": "libarchive", "XZ": "liblzma", "zlib": "zlib"}
"""Dependencies that take the place of its own copies, and its names for them."""


class EB_CMake(ConfigureMake):
    """CMake, bootstrapped without one. In `configopts`, what is for CMake and not for its script comes last."""

    parameters: ClassVar = {"use_openssl": Parameter(FLAG, True, "Give its own copy of curl HTTPS.")}

    def configure_options(self, build: Build) -> Iterable[str]:
        settings = build.build_dir / "settings.cmake"
        settings.write_text(f'set(CMAKE_USE_OPENSSL {"ON" if build["use_openssl"] else "OFF"} CACHE BOOL "")\n')
        yield from (f"--init={settings}", "--parallel=%(parallel)s")
        names = {each.name for each in build.recipe.dependencies}
        yield from (f"--system-{own}" for name, own in _BUNDLED.items() if name in names)
        if build["configopts"].lstrip().startswith("-D"):
            yield "--"

    def install(self, build: Build) -> None:
        super().install(build)
        for program in self._programs(build):  # Enterprise Linux has these names, and scripts look for them first.
            build.link(build.fill(f"bin/{program}%(version_major)s"), program)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": [f"bin/{each}" for each in self._programs(build)]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return ["echo 'include(FindPackageMessage)' > script.cmake && cmake -P script.cmake"]

    def _programs(self, build: Build) -> list[str]:
        programs = ["cmake", "cpack", "ctest"]
        if build.dependency("ncurses"):
            programs.append("ccmake")
        return programs
