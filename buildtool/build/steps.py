"""The names of the steps, as `skipsteps`, hooks, `--resume`, events and reports use them."""

from enum import StrEnum


class Step(StrEnum):
    """A step, which is also its name as text. `pipeline/steps.py` has what is done in those of a recipe."""

    FETCH = "fetch"
    PREPARE = "prepare"
    RESTORE = "restore"
    EXTRACT = "extract"
    PATCH = "patch"
    CONFIGURE = "configure"
    BUILD = "build"
    TEST = "test"
    INSTALL = "install"
    EXTENSIONS = "extensions"
    POSTPROC = "postproc"
    SANITYCHECK = "sanitycheck"
    MODULE = "module"

    def __repr__(self) -> str:
        """The repr of the step's name, so that a hook which prints a list of steps prints their names."""
        return repr(self.value)


def option_parameters(step: str) -> tuple[str, str]:
    """The recipe's parameters that go before and after the command of a step."""
    stem = "config" if step == Step.CONFIGURE else step
    return f"pre{stem}opts", f"{stem}opts"
