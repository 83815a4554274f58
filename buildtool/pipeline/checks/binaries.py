"""Check installed programs and libraries: the libraries and symbols they need, their RPATH and their device code."""

import os
import re
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import BuildError
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.pipeline.rpath_entries import is_library, is_unwanted
from buildtool.store.manifest import walk

_FOLDERS = ("bin", "sbin", "lib", "lib64")
"""The directories whose libraries are checked. Below them are plugins, which may count on their program's libraries."""
_OF_THE_DRIVER = re.compile(r"lib(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-[\w-]+)\.so")
_DRIVERS_SYMBOL = re.compile(r"cu[A-Z]|nvml[A-Z]")
"""The GPU driver's symbols. A program may lack some, since it asks the driver for its version before a call."""
_NO_SYMBOL = re.compile(r"undefined symbol: (?P<symbol>[^\s,]+)(?:, version (?P<version>\S+))?\s+\((?P<user>.*)\)")
_NO_VERSION = re.compile(r".*: (?P<library>.+): version `(?P<version>.+)' not found \(required by .*\)")
_FOUND = re.compile(r"(?P<name>\S+) => (?P<path>/.*) \(0x\w+\)")
_FATBIN = struct.Struct("<IHHQ")
_FATBIN_MAGIC, _PTX = 0xBA55ED50, 1
_FATBIN_ENTRY = struct.Struct("<HHIQ12xI")
_BATCH = 200
_SHOWN = 10
_Fault = tuple[Path, str]


class _Binary(NamedTuple):
    path: Path
    is_program: bool
    needed: list[str]
    rpath: list[str]
    machine_code: set[int]
    ptx: set[int]


def check_binaries(build: CurrentBuild, *, prebuilt: bool, with_rpath: bool) -> None:
    """Faults of `prebuilt` files are warnings: their vendor linked them, some for devices that a node lacks.

    So are those of programs outside the usual directories, which a wrapper may start with more variables.
    """
    usual = list(_binaries(build))
    binaries = [*usual, *_other_programs(build, usual)]
    said = _ask_loader(binaries, build.env)
    found = [(each.path, fault) for each in binaries for fault in _lacks(each, said[each.path], build.prefix)]
    warnings: list[_Fault] = []
    if not prebuilt:
        (found if build.spec.site.device_code_must_fit else warnings).extend(_lacking_device_code(build, usual))
    if not prebuilt and build["check_readelf_rpath"] is not False:
        for binary in usual:
            found += [
                (binary.path, f"has {each} in its RPATH") for each in binary.rpath if is_unwanted(each, build.scratch)
            ]
        for binary, fault, is_fatal in _beyond_rpath(build, binaries, said) if with_rpath else ():
            (found if is_fatal else warnings).append((binary.path, fault))
    strict = set() if prebuilt else {each.path for each in usual}
    if warnings := warnings + [each for each in found if each[0] not in strict]:
        build.warn(_listed(warnings, build.prefix))
    if faults := [each for each in found if each[0] in strict]:
        raise BuildError(f"the installed binaries are unsound: {_listed(faults, build.prefix)}")


def _listed(faults: Sequence[_Fault], prefix: Path) -> str:
    lines = [f"{path.relative_to(prefix)} {fault}" for path, fault in dict.fromkeys(faults)]
    if len(lines) > _SHOWN:
        lines[_SHOWN:] = [f"and {len(lines) - _SHOWN} more"]
    return "\n".join(lines)


def _lacking_device_code(build: CurrentBuild, binaries: Sequence[_Binary]) -> Iterator[_Fault]:
    ignored = {build.prefix / each for each in build["cuda_sanity_ignore_files"] or ()}
    for binary in binaries:
        if (binary.machine_code or binary.ptx) and binary.path not in ignored:
            there = ", ".join(f"{each // 10}.{each % 10}" for each in sorted(binary.machine_code | binary.ptx))
            lacking = (each for each in build.spec.checked_capabilities if not _runs_on(binary, each))
            yield from ((binary.path, f"has device code for {there}, and none for {each}") for each in lacking)


def _beyond_rpath(
    build: CurrentBuild, binaries: Sequence[_Binary], with_module: Mapping[Path, list[str]]
) -> Iterator[tuple[_Binary, str, bool]]:
    """The binaries that need the module's LD_LIBRARY_PATH. That is fatal for one with no RPATH that cannot start."""
    if not build.env.get("LD_LIBRARY_PATH"):
        return
    alone = _ask_loader(binaries, build.env | {"LD_LIBRARY_PATH": ""})
    for binary in binaries:
        right, got = _libraries(with_module[binary.path]), _libraries(alone[binary.path])
        for name in binary.needed:
            if name not in right:
                continue
            if name not in got:
                lack = f"lacks {os.path.dirname(right[name])} in its RPATH" if binary.rpath else "has no RPATH"
                yield binary, f"{lack}, and finds {name} only with its module loaded", not binary.rpath
            elif not binary.rpath and not os.path.samefile(got[name], right[name]):
                yield binary, f"has no RPATH, and takes {got[name]} unless its module is loaded", False


def _libraries(said: Sequence[str]) -> dict[str, str]:
    """The path of each library that the loader has found."""
    return {found["name"]: found["path"] for found in filter(None, map(_FOUND.fullmatch, said))}


def _other_programs(build: CurrentBuild, usual: Sequence[_Binary]) -> Iterator[_Binary]:
    folders = {os.path.realpath(each.path.parent) for each in usual}
    for name, entry in walk(Path(os.path.realpath(build.prefix))):
        if os.path.dirname(entry) in folders or not entry.is_file(follow_symlinks=False) or is_library(entry.name):
            continue
        if os.access(entry, os.R_OK | os.X_OK) and (binary := _read(build.prefix / name)) and binary.is_program:
            yield binary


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
    is_program = has_loader and not is_library(path.name)  # Some libraries can be run too.
    needed = [tag.needed for tag in tags if hasattr(tag, "needed")]
    return _Binary(path, is_program, needed, entries, *kinds) if tags else None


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


def _ask_loader(binaries: Sequence[_Binary], env: Mapping[str, str]) -> dict[Path, list[str]]:
    """What `ldd -r` says of each. The loader is asked, since only it knows all the places that it looks in."""
    said: dict[Path, list[str]] = {each.path: [] for each in binaries}
    for start in range(0, len(binaries), _BATCH):
        batch = {str(each.path): each.path for each in binaries[start : start + _BATCH]}
        done = subprocess.run(["ldd", "-r", *batch], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        current = next(iter(batch.values()))
        for line in os.fsdecode(done.stdout).splitlines():
            current = batch.get(line[:-1], current)
            said[current].append(line.strip())
    return said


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
