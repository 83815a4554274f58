"""What an R package needs, provides and looks for, so that it can be built beside others."""

import contextlib
import functools
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from buildtool.build.api import ANY_LIBRARY, ANY_PROGRAM, ANYTHING, Build, NeedsPrefix, Outline
from easyblocks.support.languages import ANY_PERL_MODULE, ANY_PYTHON_PACKAGE, ANY_R_PACKAGE
from easyblocks.support.source_files import text_of
from easyblocks.support.watching import WATCHERS, trees_of, watching

_BEYOND_R = (ANY_LIBRARY, ANY_PROGRAM, ANY_PERL_MODULE, ANY_PYTHON_PACKAGE)
"""What a configure script, a compiler or `system()` may find. No R package provides any, so to need them is cheap."""
_HINDER_WATCHING = ("R_INSTALL_VANILLA", "R_PROFILE_USER", "R_TESTS")
_CHUNK = 2**14


def outline_of(build: Build) -> Outline | None:
    if any(build.env.get(name) for name in _HINDER_WATCHING):
        return None
    fields = _description(build.cwd)
    # One that opts out of R's staged install does so because it keeps the path that it is installed to.
    if "Package" not in fields or fields.get("StagedInstall", "").lower() in ("no", "false"):
        return None
    lists = ",".join(fields.get(name, "") for name in ("Depends", "Imports", "LinkingTo", "RdMacros"))
    needed = re.findall(r"(?:^|,)\s*([\w.]+)", lists)
    return Outline([_name(fields["Package"])], [*map(_name, needed), *_BEYOND_R])


def provided_by(subdirectory: str, files: Sequence[str]) -> set[str]:
    inside = (PurePath(file).relative_to(subdirectory) for file in files if PurePath(file).is_relative_to(subdirectory))
    return {ANY_R_PACKAGE, *(_name(path.parts[0]) for path in inside)}


@contextlib.contextmanager
def watching_r(build: Build, library: Path) -> Iterator[None]:
    """For an install into `library`: if it is built aside, note its lookups, and keep the trees' paths out of it."""
    if not build.destdir:
        yield
        return
    trees = [*trees_of(build), build.destination]
    libraries = {os.path.realpath(tree / build["exts_subdir"]) for tree in trees}
    variables = dict.fromkeys(("R_TESTS", "BT_WATCHER"), str(WATCHERS / "r/watch.R"))
    variables |= {"R_PROFILE_USER": str(WATCHERS / "r/profile.R"), "BT_DESTDIR": os.path.realpath(build.destdir)}
    if build.borrowed and "R_MAKEVARS_USER" not in build.env:
        variables["R_MAKEVARS_USER"] = str(_makevars(build))
    with watching(build, variables, functools.partial(_names, libraries)):
        yield
    _refuse_kept_paths(build, library)


def _name(package: str) -> str:
    return f"R:{package}"


def _description(source: Path) -> dict[str, str]:
    text = re.sub(r"\n[ \t]+", " ", text_of(source / "DESCRIPTION"))
    return {name: value.strip() for name, value in re.findall(r"^([^\s:]+):(.*)", text, re.MULTILINE)}


def _names(libraries: set[str], line: str) -> list[str]:
    path = PurePath(os.path.realpath(line))
    for library in libraries:
        if path.parent.is_relative_to(library):
            return [_name(path.relative_to(library).parts[0])]  # A listing gives ANY_R_PACKAGE.
    is_on_the_way = any(PurePath(library).is_relative_to(path) for library in libraries)
    return [] if is_on_the_way else [ANYTHING]


def _makevars(build: Build) -> Path:
    """A file that has the compiler name the prefix, where it would name the tree that a header came from."""
    path = build.build_dir / "Makevars.bt"
    maps = [f"-ffile-prefix-map={os.path.realpath(tree)}={os.path.realpath(build.prefix)}" for tree in build.borrowed]
    path.write_text(f"CPPFLAGS += {' '.join(maps)}\n")
    return path


def _refuse_kept_paths(build: Build, library: Path) -> None:
    """Code that runs at the install can keep a path, or a copy of a watched function, in a compressed file."""
    trees = [build.destdir, *map(str, build.borrowed)]
    paths = {*trees, *map(os.path.realpath, trees)}
    pattern = re.compile(b"|".join(re.escape(os.fsencode(text)) for text in paths))
    for package in library.iterdir():
        for database in package.glob(f"*/{package.name}.rdb"):
            if any(map(pattern.search, _objects(database))):
                raise NeedsPrefix(f"{database.name} keeps a path of the build")


def _objects(database: Path) -> Iterator[bytes]:
    """Each object of a lazy-load database, in which it stands as four bytes of length and a zlib stream."""
    with open(database, "rb") as file:
        while file.read(4):
            stream, parts = zlib.decompressobj(), []
            try:
                while not stream.eof and (data := file.read(_CHUNK)):
                    parts.append(stream.decompress(data))
            except zlib.error:
                raise NeedsPrefix(f"{database.name} cannot be searched for paths of the build") from None
            file.seek(-len(stream.unused_data), os.SEEK_CUR)
            yield b"".join(parts)
