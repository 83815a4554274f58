"""What a plan does with one package. Each kind has just the facts that concern it."""

from buildtool.base.frozen import Frozen
from buildtool.node.host import HostPackage


class Keep(Frozen):
    """Do nothing: the package is installed, or is not needed."""


class UseHost(Frozen):
    found: HostPackage | None = None
    """The host's package. None if the host lacks it, or nothing needs it."""


class Republish(Frozen):
    """Write the install's module file again."""


class Adopt(Frozen):
    """`--module-only`: what is in its prefix is checked, and gets a receipt and a module file."""


class Extend(Frozen):
    """`--skip`: the extensions that its install lacks are added."""


class BuildWhole(Frozen):
    anew: bool = False
    """Whether it must really be built, and not restored from a binary cache."""
    reported: bool = False
    """Whether a test report is asked for, so that it is built even if it has been installed meanwhile."""
    throwaway: bool = False
    """Whether it is built in a temporary prefix, which leaves the existing install alone."""
    resume: bool = False


Decision = Keep | UseHost | Republish | Adopt | Extend | BuildWhole
