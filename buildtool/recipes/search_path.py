"""The folders that hold recipes, and how a collection is laid out."""

import os
import site
import sys
from collections.abc import Sequence
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "easyconfigs"


def public_collections() -> list[Path]:
    """Where the package `easybuild-easyconfigs` puts its recipes, if it is installed."""
    bases = [sys.prefix, site.getuserbase()] if site.ENABLE_USER_SITE else [sys.prefix]
    return [path for base in bases if (path := Path(base, "easybuild", "easyconfigs")).is_dir()]


def letter(name: str) -> str:
    """The folder at the top of a collection that a package is filed under."""
    return name[0].lower() if name[0].isalpha() else "0"


def folders(name: str) -> tuple[str, ...]:
    """The folders of a collection or a source path that may hold a package's files."""
    return f"{letter(name)}/{name}", name, letter(name), "."


def collection_of(path: Path) -> str:
    """The top of the tree for `top/u/UCX/UCX-1.18.1.eb`; for any other recipe, its folder."""
    folder, filename = os.path.split(os.path.abspath(path))
    parent, name = os.path.split(folder)
    top, initial = os.path.split(parent)
    return top if name and filename.startswith(f"{name}-") and initial == letter(name) else folder


def collections_of(robot_paths: Sequence[Path]) -> tuple[Path, ...]:
    return (*robot_paths, SHIPPED, *public_collections())
