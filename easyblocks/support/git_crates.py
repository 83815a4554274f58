"""Crates from git repositories, laid out so that cargo takes them in place of the repositories."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote

from buildtool.build.api import Build, BuildError, Source

VENDOR = "easybuild_vendor"
"""The folder of the build directory for the registry's crates. Recipes' patches have this name in their paths."""
_CHECKOUTS = "git_crates"
"""The folder of the build directory that has one folder for each commit."""
_LINKS = ".crates-for-cargo"
"""A folder of links to a checkout's crates, which cargo reads as a directory source.

It lies in their workspace, so that they find what they inherit from it, and no manifest has to be rewritten.
"""
_LOCKED = re.compile(r'^source = "git\+([^?#"]+)(?:\?([^#"]*))?#([0-9a-f]+)"', re.MULTILINE)


def add_git_crate(build: Build, source: Source) -> None:
    """Unpack the crate's repository, unless another crate of that commit has, and offer the crate to cargo."""
    assert source.git
    folder = build.build_dir / _CHECKOUTS / (source.git.commit.lower() or quote(source.git.tag, safe=""))
    checkout, links, (name, version) = folder / "checkout", folder / "links", source.crate
    if not checkout.is_dir():
        build.unpack(source, checkout)
    crate = next((each for each in _manifest_folders(checkout) if _package_name(each) == name), None)
    if not crate:
        raise BuildError(f"{source.filename} has no crate named {name}; check that entry of 'crates'")
    if not links.is_symlink():
        above = [each for each in (crate, *crate.parents) if each.is_relative_to(checkout)]
        workspace = next((each for each in above if "workspace" in _manifest(each)), checkout)
        (workspace / _LINKS).mkdir()
        links.symlink_to(workspace / _LINKS)
    (links / f"{name}-{version}").symlink_to(crate)
    (crate / ".cargo-checksum.json").unlink(missing_ok=True)  # The crate's own may be a link to any file.
    (crate / ".cargo-checksum.json").write_text(json.dumps({"files": {}, "package": None}))


def has_git_crates(build: Build) -> bool:
    return _checkouts(build).is_dir()


def git_replacements(build: Build) -> str:
    """Cargo's settings that replace each repository. They must name the branch, tag or revision as Cargo.lock does."""
    checkouts = {folder.name: (folder / "links").resolve() for folder in sorted(_checkouts(build).iterdir())}
    lines = [f"[source.{json.dumps(name)}]\ndirectory = {json.dumps(str(links))}" for name, links in checkouts.items()]
    replaced: dict[tuple[str, str], str] = {}
    for address, query, commit in _locked_repositories(build):
        if name := next((each for each in checkouts if commit.startswith(each) or query.endswith(f"={each}")), ""):
            settings = {"git": address, **dict(parse_qsl(query)), "replace-with": name}
            text = "\n".join(f"{key} = {json.dumps(value)}" for key, value in settings.items())
            replaced.setdefault((address.lower().removesuffix("/").removesuffix(".git"), query), text)
    lines += [f"[source.repository-{number}]\n{text}" for number, text in enumerate(replaced.values())]
    return "".join(f"{line}\n" for line in lines)


def _checkouts(build: Build) -> Path:
    """An extension finds those of its bundle."""
    own = build.build_dir / _CHECKOUTS
    return own if own.is_dir() else Path(build.fill("%(builddir)s"), _CHECKOUTS)


def _locked_repositories(build: Build) -> Iterator[tuple[str, str, str]]:
    """The address, the query and the commit of each repository in the lock files of the package's own sources."""
    for folder in _manifest_folders(build.build_dir):
        if (lock := folder / "Cargo.lock").is_file():
            yield from _LOCKED.findall(lock.read_text(errors="replace"))


def _manifest_folders(top: Path) -> list[Path]:
    """The folders with a Cargo.toml, the shallowest first, since a test's fixture may have a crate's name."""
    found = []
    for folder, below, files in os.walk(top):
        # Vendored crates have lock files too, which say nothing about this build.
        below[:] = [name for name in below if name not in (_CHECKOUTS, VENDOR)]
        if "Cargo.toml" in files:
            found.append(Path(folder))
    return sorted(found, key=lambda folder: (len(folder.parts), folder))


def _package_name(folder: Path) -> Any:
    package = _manifest(folder).get("package")
    return package.get("name") if isinstance(package, dict) else None


def _manifest(folder: Path) -> dict[str, Any]:
    """Empty if there is none, or if it is broken, as a template or a test's fixture may be."""
    try:
        return tomllib.loads((folder / "Cargo.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
