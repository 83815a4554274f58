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
    """It holds plain values only, so a Slurm job can read it from a file."""

    recipes: tuple[str, ...] = ()
    """Each is a path, or a name such as ucx or UCX/1.18.1."""
    keep_going: bool = False
    try_software_version: str = ""
    try_toolchain: str = ""
    """NAME,VERSION, or system."""
    try_toolchain_version: str = ""
    from_pr: str | None = None
    """The number of a pull request whose recipes are meant."""
    include_easyblocks_from_pr: str | None = None
    """The number of one whose easyblocks are run. If it is empty, that is `from_pr`."""
    listed_at: dict[str, str] | None = None
    """For the entries of an easystack, the file and line of each."""

    def with_options(self, options: Mapping[str, str]) -> "InstallRequest":
        """A switch counts by its presence. Options that are not those of a request are passed over."""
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
