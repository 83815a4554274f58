"""Whether an install is as it was made, where it was made, and on the builds that it was made on."""

from collections.abc import Sequence
from typing import NamedTuple

from buildtool.base.errors import UsageError, describe_os_error
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import changes_below
from buildtool.plan.plan import in_words
from buildtool.store.manifest import differences
from buildtool.store.ownership import is_built_by_bt


class Verdict(NamedTuple):
    words: str
    is_sound: bool
    files: Sequence[tuple[str, str]] = ()
    """Each path that is changed, missing or added. Added files do no harm, and come last."""


def verify(installs: InstallGraph, module: str) -> Verdict:
    install = installs.find(module)
    if install and install.unreadable:
        return Verdict(str(install.unreadable), False)
    if not (install and install.receipt):
        return Verdict("not installed by bt", True)
    if install.moved_from:
        return Verdict(f"moved: {install.move_explained}", False)
    repair = f"repair it with: bt install --rebuild {module}"
    try:
        files = sorted(differences(install.prefix), key=lambda each: each[1] == "added")
    except UsageError as error:
        return Verdict(str(error), False)
    except OSError as error:
        return Verdict(describe_os_error(error), False)
    if files and files[0][1] != "added":
        return Verdict(f"altered; {repair}", False, files)
    if missing := [each for each in installs.runs_with(module) if not installs.find(each)]:
        return Verdict(f"broken: it needs {missing[0]}; install that with: bt install {missing[0]}", False, files)
    if changes := list(changes_below(install, installs)):
        return Verdict(f"unaltered, but outdated: {in_words(changes)}", True, files)
    if not is_built_by_bt(install.prefix):
        return Verdict("adopted: the files that bt did not install are not checked", True, files)
    return Verdict("intact", True, files)
