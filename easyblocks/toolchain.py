from typing import ClassVar

from buildtool.build.api import UNIMPLEMENTED
from easyblocks.bundle import Bundle


class Toolchain(Bundle):
    """The module of a toolchain, which loads its parts."""

    parameters: ClassVar = {"set_env_external_modules": UNIMPLEMENTED}
