from typing import ClassVar

from buildtool.build.api import TEXT, Parameter
from easyblocks.bundle import Bundle
from easyblocks.perlmodule import PerlModule


class PerlBundle(Bundle):
    """Several Perl modules in one prefix."""

    parameters: ClassVar = {
        "exts_defaultclass": Parameter(TEXT, "PerlModule", "The easyblock of the extensions."),
        "runtest": PerlModule.parameters["runtest"],
    }
    interpreter = "Perl"
