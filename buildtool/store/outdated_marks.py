"""Marks on installs that are outdated by a build which has left the tree, so that no comparison can show it."""

import contextlib
import os

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Stored
from buildtool.store.installs import Install
from buildtool.store.layout import Layout


class OutdatedMark(Stored):
    FORMAT = 1

    build_id: str
    """The mark holds for this build of the install alone."""
    reasons: dict[str, str]
    """By the dependency that each concerns."""


def marked_modules(layout: Layout) -> set[str]:
    try:
        return {name.replace("@", "/") for name in os.listdir(layout.outdated_marks)}
    except FileNotFoundError:
        return set()


def marked_reasons(layout: Layout, install: Install) -> dict[str, str]:
    with contextlib.suppress(FileNotFoundError, UsageError):
        mark = OutdatedMark.read(layout.outdated_marks / install.module.replace("/", "@"))
        return mark.reasons if mark.build_id == install.build_id else {}
    return {}


def mark_outdated(layout: Layout, install: Install, reasons: dict[str, str]) -> None:
    mark = OutdatedMark(install.build_id, marked_reasons(layout, install) | reasons)
    mark.write(layout.outdated_marks / install.module.replace("/", "@"))
