"""What an install's binaries take from shared libraries, and what a tree's libraries offer."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import ExternalError
from buildtool.store.manifest import walk

_LIBRARY = re.compile(r"\.so(\.[^/]*)?$")
_BATCH = 200
_MOST_LINKS = 40
_NEEDED = re.compile(r"\(NEEDED\) .*\[(.*)\]")
_RPATH = re.compile(r"\((?:RPATH|RUNPATH)\) .*\[(.*)\]")
_SYMBOL = re.compile(r"^ *\d+: \w+ +\w+ (\w+) +(GLOBAL|WEAK|UNIQUE) +\w+(?: +\[.*\])? +(\w+) (\S+)", re.MULTILINE)


class ElfFile(NamedTuple):
    path: str
    needed: list[str]
    """The file names of the libraries that it loads."""
    rpath: list[str]
    defines: set[str]
    uses: set[str]


class Links(NamedTuple):
    paths: set[str]
    """Libraries found through an RPATH, scripts' interpreters, and the targets of symbolic links."""
    host_libraries: set[str]


def links_of(tree: Path) -> Links:
    """The paths and host libraries that a tree's binaries, scripts and symbolic links refer to."""
    links = Links({os.readlink(entry) for _, entry in walk(tree) if entry.is_symlink()}, set())
    starts = dict(_starts(walk(tree)))
    scripts = (start[2:].split(b"\n")[0].split() for start in starts.values() if start.startswith(b"#!"))
    links.paths.update(os.fsdecode(word) for words in scripts for word in words)
    binaries = list(_read(tree, _elf(starts), symbols=False))
    own = _names_in(tree, {name for binary in binaries for name in binary.needed})
    for binary in binaries:
        for name in set(binary.needed) - own:
            places = [name] if "/" in name else [f"{folder}/{name}" for folder in binary.rpath]
            if found := next(filter(os.path.exists, places), None):
                links.paths.add(found)
            else:
                links.host_libraries.add(name)
    return links


class Losses(NamedTuple):
    """What one tree's libraries offer, and its successor's do not."""

    libraries: set[str]
    symbols: dict[str, set[str]]
    """The lost symbols, by the name of the library."""

    def __bool__(self) -> bool:
        return bool(self.libraries or self.symbols)


def losses_between(old: Path, new: Path, prefix: Path) -> Losses:
    """The libraries and symbols that `old` has and `new` lacks. Both were built for `prefix`, wherever they are now."""
    paths = [path for path, _ in walk(old) if _LIBRARY.search(path)]
    before = _offers(old, paths, prefix)
    after = _offers(new, [*paths, *(path for path, _ in walk(new) if _LIBRARY.search(path))], prefix)
    still_there = {os.path.basename(path) for path in paths if _file_behind(new, path, prefix)}
    symbols = {}
    for name in before.keys() & after.keys() & still_there:
        # A symbol may have moved into another library of the package, which this one loads.
        moved = (after[each].defines for each in after[name].needed if each in after)
        if lost := before[name].defines.difference(after[name].defines, *moved):
            symbols[name] = lost
    return Losses(before.keys() - still_there, symbols)


def what_would_not_load(tree: Path, losses: Losses) -> str:
    """The first binary of a tree that needs something which is lost, and what that is. Empty if there is none."""
    own = _names_in(tree, losses.libraries | losses.symbols.keys())
    for binary in _read(tree, _elf(dict(_starts(walk(tree)))), symbols=bool(losses.symbols)):
        for name in (name for each in binary.needed if (name := os.path.basename(each)) not in own):
            if name in losses.libraries:
                return f"{binary.path} needs {name}"
            if lost := binary.uses & losses.symbols.get(name, set()):
                return f"{binary.path} needs {min(lost)} from {name}"
    return ""


def _names_in(tree: Path, names: set[str]) -> set[str]:
    """The given names that some file of the tree has. A list of all its files would take much memory."""
    return {entry.name for _, entry in walk(tree) if entry.name in names} if names else set()


def _offers(tree: Path, paths: Iterable[str], prefix: Path) -> dict[str, ElfFile]:
    """The shared libraries among `paths`, by file name. A link to a library counts as another name for it."""
    files = {path: file for path in paths if (file := _file_behind(tree, path, prefix))}
    starts = {file: _start_of(tree / file) for file in files.values()}
    binaries = {binary.path: binary for binary in _read(tree, _elf(starts), symbols=True)}
    offers: dict[str, ElfFile] = {}
    for path, file in files.items():
        if file in binaries:
            offers.setdefault(os.path.basename(path), binaries[file])
    return offers


def _file_behind(tree: Path, path: str, prefix: Path) -> str:
    """The file that a path resolves to, or ''. A link into `prefix` is followed within `tree`, which may have moved."""
    for _ in range(_MOST_LINKS):
        if not (tree / path).is_symlink():
            return path if (tree / path).is_file() else ""
        path = os.path.join(os.path.dirname(path), os.readlink(tree / path)).removeprefix(f"{prefix}/")
    return ""


def _starts(entries: Iterable[tuple[str, os.DirEntry[str]]]) -> Iterator[tuple[str, bytes]]:
    """The first bytes of each file that may be a program or a library."""
    for path, entry in entries:
        if entry.is_file(follow_symlinks=False) and (_LIBRARY.search(path) or entry.stat().st_mode & 0o111):
            yield path, _start_of(Path(entry))


def _start_of(path: Path) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(256)
    except PermissionError:
        return b""


def _elf(starts: Mapping[str, bytes]) -> list[str]:
    return [path for path, start in starts.items() if start.startswith(b"\x7fELF")]


def _read(tree: Path, paths: Sequence[str], *, symbols: bool) -> Iterator[ElfFile]:
    """Read the dynamic sections of ELF files with readelf, which is much faster than a parser in Python."""
    options = ["--wide", "--dynamic", "--dyn-syms"] if symbols else ["--wide", "--dynamic"]
    env = {"LC_ALL": "C", "PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        try:  # With more than one file, it puts each one's name above its part.
            done = subprocess.run(
                ["readelf", *options, "--", *batch, os.devnull], cwd=tree, env=env, capture_output=True
            )
        except FileNotFoundError:
            raise ExternalError("there is no readelf on PATH; have binutils installed") from None
        for part in os.fsdecode(done.stdout).split("\nFile: ")[1:]:
            path, _, text = part.partition("\n")
            yield _binary(path, text)


def _binary(path: str, text: str) -> ElfFile:
    rpath = [entry for each in _RPATH.findall(text) for entry in each.split(":")]
    binary = ElfFile(path, _NEEDED.findall(text), rpath, set(), set())
    for kind, binding, section, name in _SYMBOL.findall(text):
        if section != "UND":  # `f@@V` is the default version, which also serves those that ask for plain `f`.
            binary.defines.update((name.replace("@@", "@"), name.partition("@@")[0]))
        is_copied_in = kind == "OBJECT" and not _LIBRARY.search(path)  # A program has a library's variables itself.
        if binding == "GLOBAL" and (section == "UND" or is_copied_in):
            binary.uses.add(name)
    return binary
