"""Marks on installs that are outdated because of a build that is gone, so that no comparison can show it."""

import contextlib
import os
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Stored
from buildtool.store.installs import Install
from buildtool.store.layout import Layout


class OutdatedMark(Stored):
    FORMAT = 1

    build_id: str
    """The mark holds for this build of the install alone."""
    reasons: dict[str, str]
    """Why the install is outdated, by dependency."""


def marked_modules(layout: Layout) -> set[str]:
    """The modules of which some build has a mark."""
    try:
        return {"/".join(name.split("@")[:2]) for name in os.listdir(layout.outdated_marks)}
    except FileNotFoundError:
        return set()


def marked_reasons(layout: Layout, install: Install) -> dict[str, str]:
    with contextlib.suppress(FileNotFoundError, UsageError):
        return OutdatedMark.read(_path(layout, install)).reasons
    return {}


def mark_outdated(layout: Layout, install: Install, reasons: dict[str, str]) -> None:
    OutdatedMark(install.build_id, marked_reasons(layout, install) | reasons).write(_path(layout, install))


def _path(layout: Layout, install: Install) -> Path:
    return layout.outdated_marks / f"{install.module}/{install.build_id}".replace("/", "@")
