"""Compare where `bt` and EasyBuild look for the files of recipes. Neither touches a network."""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from buildtool.operations.observer import Observer
from buildtool.operations.workspace import open_workspace
from buildtool.recipes.extensions import files_of
from buildtool.settings.reading import read_settings
from buildtool.sources.origins.pip import files_on_the_index
from buildtool.sources.origins.protocol import load_origin
from buildtool.sources.source_path import beside_recipe, names_of
from support.differences import Difference
from support.easybuild import CORPUS, in_easybuild

_INDEX_PAGE = r"https://[^/]+/simple/[^/]+"
"""EasyBuild reads this page to find the address that follows it."""
_ON_THE_INDEX = r"https://[^/]+/packages/source/./([^/]+)/+(.+)"


def easybuilds_answers(bt, recipes):
    lines = in_easybuild(bt, "fetches.py", bt.top / "empty", CORPUS, text="\n".join(map(str, recipes))).splitlines()
    assert len(lines) == len(recipes)
    return list(map(json.loads, lines))


def compare(bt, answers):
    """All that EasyBuild tries and `bt` does not. `bt` tries more: checksums, mirrors, and the machine's archives."""
    environ = {name: value for name, value in bt.env.items() if name != "BT_ORIGINS"}
    with open_workspace(read_settings({}, environ), Observer()) as workspace:
        for answer in answers:
            path = Path(answer["recipe"])
            if "error" in answer:
                yield Difference(path.name, f"EasyBuild fails: {answer['error'].splitlines()[0]}")
                continue
            ours, recipe = {}, workspace.catalog.read(path, keep=False)
            for source in files_of(recipe):
                ours.setdefault(source.as_written, []).append(source)
            for file in answer["files"]:
                if file["name"] in recipe["tests"] and file["found"] == str(path.with_name(file["name"])):
                    continue  # EasyBuild fetches the programs of `tests` too. `bt` runs them from beside the recipe.
                # Several parts of a recipe may have a file of one name.
                gaps = [_gaps(file, source, path, workspace.settings) for source in ours.get(file["name"], ())]
                for text in min(gaps, key=len, default=[f"file {file['name']}"]):
                    yield Difference(path.name, text)
            for name in ours.keys() - {file["name"] for file in answer["files"]}:
                yield Difference(path.name, f"only bt wants {name}")


def _gaps(file, source, recipe, settings):
    if file["found"]:
        beside = beside_recipe(source, recipe, [CORPUS])
        return [] if beside and beside.samefile(file["found"]) else [f"beside the recipe {file['name']}"]
    kind = "crate" if source.crate else "git source" if source.git else "source"
    kind = kind if source.checksums else f"{kind} without checksum"
    gaps = [f"{kind}: path {path}" for path in file["paths"] if os.path.normpath(path) not in names_of(source)]
    tried = [
        _plain(candidate.label)
        for origin in ("upstream", "easybuild")
        for candidate in load_origin(origin).candidates(source, settings, None)
    ]
    theirs = [each for each in file["addresses"] if not re.fullmatch(_INDEX_PAGE, each)]
    theirs = [each for each in dict.fromkeys(map(_plain, theirs)) if not _through_pips_index(each, source)]
    if source.crate and not source.git:  # The first is the registry's, and the last the mirror's.
        gaps += [f"{kind}: address of the recipe {address}" for address in theirs[1:-1]]
        del theirs[1:-1]
    gaps += [f"{kind}: address {address}" for address in theirs if address not in tried]
    if not gaps and not source.checksums and [each for each in dict.fromkeys(tried) if each in theirs] != theirs:
        gaps.append(f"{kind}: order of the addresses of {file['name']}")  # Without a checksum, the first answer counts.
    return gaps


def _through_pips_index(address, source):
    """Whether `bt` asks the machine's index for the same file."""
    ours = [(canonicalize_name(project), name) for project, name in files_on_the_index(source)]
    theirs = re.fullmatch(_ON_THE_INDEX, address)
    return theirs and (canonicalize_name(theirs[1]), theirs[2]) in ours


def _plain(address):
    return re.sub(r"(?<=[^:/])/+", "/", unquote(address))
