"""What an install is asked for, and how the options that users write set it."""

from collections.abc import Mapping
from typing import Any

from buildtool.base.errors import UsageError
from buildtool.plan.request import BuildOptions

_SWITCHES = ("rebuild", "rebuild-outdated", "rebuild-dependents", "only-deps", "resume", "keep-going")
TEXT_OPTIONS = (
    "try-software-version",
    "try-toolchain",
    "try-toolchain-version",
    "from-pr",
    "include-easyblocks-from-pr",
)
_EXTENTS = {"module-only": "module", "skip": "extensions"}
_EXCLUSIVE = "--module-only, --skip, --resume and a report, which needs a whole build, exclude each other"
REQUEST_OPTIONS = (*_SWITCHES, *TEXT_OPTIONS, *_EXTENTS)


class InstallRequest(BuildOptions):
    """The recipes and options of an install. It holds plain values only, so a Slurm job can read it from a file."""

    recipes: tuple[str, ...] = ()
    """The recipes to install. Each is a path, or a name such as ucx or UCX/1.18.1."""
    keep_going: bool = False
    try_software_version: str = ""
    try_toolchain: str = ""
    """The toolchain to build with instead: NAME,VERSION, or system."""
    try_toolchain_version: str = ""
    from_pr: str | None = None
    """The number of a pull request whose recipes are meant."""
    include_easyblocks_from_pr: str | None = None
    """The number of a pull request whose easyblocks are loaded. An empty text means that of `from_pr`."""
    listed_at: dict[str, str] | None = None
    """The file and line of each recipe that an easystack lists."""

    def with_options(self, options: Mapping[str, str]) -> "InstallRequest":
        """A copy of the request with command-line options applied.

        A switch is on if it is present, and options that do not concern a request are ignored.
        """
        changes: dict[str, Any] = {name: True for name in _SWITCHES if name in options}
        changes |= {name: options[name] for name in TEXT_OPTIONS if name in options}
        if extents := {extent for name, extent in _EXTENTS.items() if name in options}:
            if len({*extents, self.extent} - {"whole"}) > 1:
                raise UsageError(_EXCLUSIVE)
            changes["extent"] = extents.pop()
        return self.replace(**{name.replace("-", "_"): value for name, value in changes.items()})

    def check(self) -> None:
        if [self.extent != "whole", self.resume, self.report].count(True) > 1:
            raise UsageError(_EXCLUSIVE)
        if self.rebuild_dependents and (self.extent != "whole" or self.only_deps):
            raise UsageError(
                "--rebuild-dependents needs whole builds of what is named, so not --module-only, --skip or --only-deps"
            )
