"""Check installed programs and libraries: the libraries and symbols they need, their RPATH and their device code."""

import os
import re
import struct
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import BuildError
from buildtool.pipeline.current_build import CurrentBuild

_FOLDERS = ("bin", "sbin", "lib", "lib64")
"""The directories that are checked. Below them are plugins, which may count on their program's libraries."""
_OF_THE_DRIVER = re.compile(r"lib(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-[\w-]+)\.so")
_DRIVERS_SYMBOL = re.compile(r"cu[A-Z]|nvml[A-Z]")
"""The GPU driver's symbols. A program may lack some, since it asks the driver for its version before a call."""
_NO_SYMBOL = re.compile(r"undefined symbol: (?P<symbol>[^\s,]+)(?:, version (?P<version>\S+))?\s+\((?P<user>.*)\)")
_NO_VERSION = re.compile(r".*: (?P<library>.+): version `(?P<version>.+)' not found \(required by .*\)")
_FATBIN = struct.Struct("<IHHQ")
_FATBIN_MAGIC, _PTX = 0xBA55ED50, 1
_FATBIN_ENTRY = struct.Struct("<HHIQ12xI")
_BATCH = 200
_SHOWN = 10


class _Binary(NamedTuple):
    path: Path
    is_program: bool
    rpath: list[str]
    machine_code: set[int]
    ptx: set[int]


def check_binaries(build: CurrentBuild, work: Path, capabilities: Sequence[str], *, prebuilt: bool) -> None:
    """Faults of `prebuilt` files are warnings: their vendor linked them, some for devices that a node lacks."""
    binaries = list(_binaries(build))
    faults = list(dict.fromkeys(_unresolved(build, binaries)))
    if not prebuilt and build["check_readelf_rpath"] is not False:
        for binary in binaries:
            wrong = [each for each in binary.rpath if Path(each).is_relative_to(work) or "stubs" in each.split("/")]
            faults += [(binary.path, f"has {each} in its RPATH") for each in wrong]
    ignored = {build.prefix / each for each in build["cuda_sanity_ignore_files"] or ()}
    for binary in binaries:
        if (binary.machine_code or binary.ptx) and not prebuilt and binary.path not in ignored:
            there = ", ".join(f"{each // 10}.{each % 10}" for each in sorted(binary.machine_code | binary.ptx))
            lacking = [each for each in capabilities if not _runs_on(binary, each)]
            faults += [(binary.path, f"has device code for {there}, and none for {each}") for each in lacking]
    lines = [f"{path.relative_to(build.prefix)} {fault}" for path, fault in faults]
    if len(lines) > _SHOWN:
        lines[_SHOWN:] = [f"and {len(lines) - _SHOWN} more"]
    text = "\n".join(lines)
    if faults and prebuilt:
        build.warn(text)
    elif faults:
        raise BuildError(f"the installed binaries are unsound: {text}")


def _binaries(build: CurrentBuild) -> Iterator[_Binary]:
    folders = {
        os.path.realpath(build.prefix / each): each for each in (*_FOLDERS, *(build["bin_lib_subdirs"] or ()))[::-1]
    }
    for folder in sorted(filter(Path.is_dir, (build.prefix / each for each in folders.values()))):
        for path in sorted(folder.iterdir()):
            if path.is_file() and not path.is_symlink() and os.access(path, os.R_OK) and (binary := _read(path)):
                yield binary


def _read(path: Path) -> _Binary | None:
    with open(path, "rb") as file:
        if file.read(4) != b"\x7fELF":
            return None
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile

        try:
            elf = ELFFile(file)
            tags = [tag for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()]  # type: ignore[attr-defined]
            has_loader = any(True for _ in elf.iter_segments("PT_INTERP"))
            section = elf.get_section_by_name(".nv_fatbin")
            code = list(_device_code(section.data())) if section else []
        except (ELFError, struct.error):
            return None
    rpath = [getattr(tag, "rpath", "") or getattr(tag, "runpath", "") for tag in tags]
    entries = [entry for each in rpath for entry in each.split(":") if entry]
    kinds = ({arch for kind, arch in code if (kind == _PTX) == is_ptx} for is_ptx in (False, True))
    is_program = has_loader and not re.search(r"\.so(\.|$)", path.name)  # Some libraries can be run too.
    return _Binary(path, is_program, entries, *kinds) if tags else None


def _device_code(data: bytes) -> Iterator[tuple[int, int]]:
    """The kind and the architecture of each entry of each fat binary."""
    position = 0
    while (position := data.find(_FATBIN_MAGIC.to_bytes(4, "little"), position)) >= 0:
        _, _, header, size = _FATBIN.unpack_from(data, position)
        position += max(header, _FATBIN.size)
        end = position + size
        while position < end:
            kind, _, header, size, architecture = _FATBIN_ENTRY.unpack_from(data, position)
            yield kind, architecture
            position += max(header + size, _FATBIN_ENTRY.size)


def _runs_on(binary: _Binary, capability: str) -> bool:
    """Machine code runs on later GPUs of its generation, and PTX on all later ones."""
    wanted = int(capability.rstrip("af").replace(".", ""))
    same_generation = (each for each in binary.machine_code if each // 10 == wanted // 10)
    return any(each <= wanted for each in (*same_generation, *binary.ptx))


def _unresolved(build: CurrentBuild, binaries: Sequence[_Binary]) -> Iterator[tuple[Path, str]]:
    """The loader is asked, since only it knows all the places that it looks in."""
    for start in range(0, len(binaries), _BATCH):
        batch = {str(each.path): each for each in binaries[start : start + _BATCH]}
        done = subprocess.run(["ldd", "-r", *batch], env=build.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said: dict[str, list[str]] = {path: [] for path in batch}
        current = next(iter(batch))
        for line in os.fsdecode(done.stdout).splitlines():
            current = line[:-1] if line[:-1] in batch else current
            said[current].append(line.strip())
        for path, binary in batch.items():
            yield from ((binary.path, fault) for fault in _lacks(binary, said[path], build.prefix))


def _lacks(binary: _Binary, said: Sequence[str], prefix: Path) -> list[str]:
    """The first cause only: a missing library or version takes its symbols with it."""
    if libraries := [line.partition(" => ")[0] for line in said if line.endswith(" => not found")]:
        return [f"needs {name}, which is not found" for name in libraries if not _OF_THE_DRIVER.match(name)]
    if versions := [found for line in said if (found := _NO_VERSION.fullmatch(line))]:
        return [f"needs the version {each['version']}, which {each['library']} lacks" for each in versions]
    faults = []
    for found in filter(None, map(_NO_SYMBOL.fullmatch, said)):
        # A library may leave symbols to the program that loads it. One with a version was in a library at link time.
        if not (binary.is_program or found["version"]) or _DRIVERS_SYMBOL.match(found["symbol"]):
            continue
        if Path(found["user"]).resolve().is_relative_to(prefix.resolve()):
            faults.append(f"needs the symbol {found['symbol']}, which none of its libraries has")
    return faults
