from collections.abc import Mapping
from typing import ClassVar

from buildtool.build.api import FLAG, UNIMPLEMENTED, Build, Parameter
from easyblocks.bundle import Bundle


class BuildEnv(Bundle):
    """A module that sets the compilers and flags of its toolchain, for building by hand."""

    parameters: ClassVar = {"build_env_vars": Parameter(FLAG, True, "Set them."), "python_executable": UNIMPLEMENTED}

    restores_variables = True

    def module_variables(self, build: Build) -> Mapping[str, str]:
        return {**(build.toolchain.variables if build["build_env_vars"] else {}), **super().module_variables(build)}
