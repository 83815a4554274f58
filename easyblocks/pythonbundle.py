from collections.abc import Mapping
from typing import Any, ClassVar

from buildtool.build.api import TEXT, Build, Parameter
from easyblocks.bundle import Bundle
from easyblocks.pythonpackage import PythonPackage


class PythonBundle(Bundle):
    """Several Python packages in one prefix. They inherit the bundle's parameters."""

    parameters: ClassVar = {
        **PythonPackage.parameters,
        "exts_defaultclass": Parameter(TEXT, "PythonPackage", "The easyblock of the extensions."),
        "default_easyblock": Parameter(TEXT, "PythonPackage", "The easyblock of the components."),
    }
    interpreter = "Python"
    normalises_extension_names = True

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return PythonPackage().sanity_paths(build)
