"""What a plan does with one package. Each kind has just the facts that concern it."""

from buildtool.base.frozen import Frozen
from buildtool.node.host import HostPackage


class Keep(Frozen):
    """Nothing is done: it is there, or it is not needed."""


class UseHost(Frozen):
    found: HostPackage | None = None
    """None where the host has none, or nothing needs it."""


class Republish(Frozen):
    """Its module file is written again."""


class Adopt(Frozen):
    """`--module-only`: what is in its prefix is checked, and gets a receipt and a module file."""


class Extend(Frozen):
    """`--skip`: the extensions that its install lacks are added."""


class BuildWhole(Frozen):
    anew: bool = False
    """A real build is asked for, so a binary cache will not do."""
    reported: bool = False
    """A report on it is asked for, so it is really built, whatever is installed by then."""
    throwaway: bool = False
    """It goes into a prefix that ends with the run, and its install stays."""
    resume: bool = False


Decision = Keep | UseHost | Republish | Adopt | Extend | BuildWhole
