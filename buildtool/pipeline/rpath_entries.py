"""Take out of installed binaries the RPATH entries that must not stay: the build directory, and the driver's stubs.

Whoever can make a directory where the build was could otherwise have a program load their library.
"""

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from buildtool.base.files import writable
from buildtool.store.manifest import walk


def is_library(name: str) -> bool:
    return bool(re.search(r"\.so(\.|$)", name))


def is_unwanted(entry: str, work: Path) -> bool:
    is_in_work = any(Path(entry).is_relative_to(top) for top in (work, work.resolve()))
    return is_in_work or (entry.startswith("/") and "stubs" in entry.split("/"))


def drop_unwanted_entries(prefix: Path, work: Path) -> None:
    signs = {os.fsencode(each) for each in (work, work.resolve(), "/stubs")}
    for _, entry in walk(prefix):
        if not entry.is_file(follow_symlinks=False) or not os.access(entry, os.R_OK):
            continue
        if entry.stat().st_mode & 0o111 or is_library(entry.name):
            with open(entry, "rb") as file:
                rpaths = list(_rpaths(file)) if _is_binary_with(file, signs) else []
            for offset, rpath in rpaths:
                _shorten(Path(entry), offset, rpath, work)


def _is_binary_with(file: BinaryIO, signs: set[bytes]) -> bool:
    """A quick search, which spares most files the parsing."""
    if file.read(4) != b"\x7fELF":
        return False
    with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return any(data.find(sign, 0) >= 0 for sign in signs)


def _rpaths(file: BinaryIO) -> Iterator[tuple[int, str]]:
    """Each RPATH and RUNPATH, with its offset in the file."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    try:
        for segment in ELFFile(file).iter_segments("PT_DYNAMIC"):
            assert isinstance(segment, DynamicSegment)
            _, strings = segment.get_table_offset("DT_STRTAB")
            for tag in segment.iter_tags():
                if strings and (rpath := getattr(tag, "rpath", "") or getattr(tag, "runpath", "")):
                    yield strings + tag["d_val"], rpath
    except ELFError:
        return


def _shorten(path: Path, offset: int, rpath: str, work: Path) -> None:
    """The shorter text is written over the start of the old one, so nothing in the file moves."""
    kept = ":".join(entry for entry in rpath.split(":") if not is_unwanted(entry, work))
    if kept != rpath:
        with writable(path), open(path, "r+b") as file:
            file.seek(offset)
            file.write(kept.encode() + b"\0")
