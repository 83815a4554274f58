from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, TEXT, Build, Parameter, either
from easyblocks.configuremake import ConfigureMake


class EB_libxml2(ConfigureMake):
    """libxml2, with its Python bindings where Python is a dependency."""

    parameters: ClassVar = {"runtest": Parameter(either(TEXT, FLAG), "check", "The target that runs its tests.")}

    def configure_options(self, build: Build) -> Iterable[str]:
        yield from ("--enable-static", "--with-pic", "--with-python" if _has_python(build) else "--without-python")
        for name, option in (("zlib", "zlib"), ("XZ", "lzma"), ("libiconv", "iconv")):
            if root := build.root(name):
                yield f"--with-{option}={root}"

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"CPATH": "include/libxml2"}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/xmllint", "lib/libxml2.a", "lib/libxml2.so"], "dirs": ["include/libxml2/libxml"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        yield "echo '<a><b/><b/></a>' | xmllint --xpath 'count(//b)' - | grep -x 2"
        if _has_python(build):
            yield "python -B -c 'import libxml2'"


def _has_python(build: Build) -> bool:
    return any(each.name == "Python" for each in build.recipe.dependencies)
