"""Unpack a source by what it holds, since a repack need not be compressed as its name says."""

import bz2
import contextlib
import gzip
import lzma
import os
import shlex
import shutil
import stat
import subprocess
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from buildtool.base.errors import BuildError, ExternalError, UsageError
from buildtool.base.files import is_inside, scratch_directory, writable

MAX_UNPACKED_BYTES = 200 * 2**30
MAX_RATIO = 500
ALWAYS_ALLOWED_BYTES = 2**30
"""Past this size, a source may unpack to at most MAX_RATIO times its own."""
MAX_DEPTH = 200
"""How deeply folders may be nested. Python's own functions on trees recurse, and would run out of stack."""

_MADE_ON_WINDOWS = 0
_OPENERS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_PROGRAMS = {b"\x28\xb5\x2f\xfd": "zstd", b"LZIP": "lzip", b"\x1f\x9d": "gzip"}
_COMPRESSED_NAMES = (".gz", ".bz2", ".xz", ".zst", ".lz", ".Z")
_KEPT_WHOLE = (".whl", ".jar", ".egg")
_CHUNK = 2**20


def unpack(archive: Path, filename: str, into: Path, tar_options: str = "") -> None:
    """Unpack an archive; put any other file there as it is, but for its compression.

    It is unpacked in an empty directory and then moved, so that it meets no link that an earlier source made.
    """
    try:
        with scratch_directory(into) as stage:
            _unpack_alone(archive, filename, stage, tar_options)
            if is_too_deep(stage):
                raise _too_deep()
            _merge(stage, into, into)
    except _Refused as refused:
        raise UsageError(f"{filename} is refused: {refused}") from None
    except (
        EOFError,
        ValueError,
        NotImplementedError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
    ) as error:
        raise BuildError(f"{filename} cannot be unpacked: {error}") from None


def _unpack_alone(archive: Path, filename: str, into: Path, tar_options: str) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, archive.stat().st_size * MAX_RATIO))
    with open(archive, "rb") as file:
        magic = file.read(8)
    if magic.startswith(b"PK\x03\x04") and not filename.endswith(_KEPT_WHOLE):
        _unzip(archive, into, limit)
        return
    with _decompressed(archive, magic) as stream:
        chunks = _limited(stream, limit)
        first = next(chunks, b"")
        if _is_tar(first):
            _untar(first, chunks, into, shlex.split(tar_options))
            return
        name = Path(filename)
        with open(into / (name.stem if name.suffix in _COMPRESSED_NAMES else name.name), "wb") as copy:
            copy.write(first)
            copy.writelines(chunks)


def is_too_deep(tree: Path) -> bool:
    level, depth = _folders_in(str(tree)), 1
    while level and depth <= MAX_DEPTH:
        level = [below for folder in level for below in _folders_in(folder)]
        depth += 1
    return bool(level)


def _folders_in(folder: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except PermissionError:  # Nothing else can go down there either.
        return []


def _merge(new: Path, old: Path, top: Path) -> None:
    """Move what `new` holds into `old`. A link to a folder within `top` is followed; any other link is replaced."""
    new.chmod(stat.S_IRWXU)
    for name in os.listdir(new):
        source, target = new / name, old / name
        if _is_folder(source) and os.path.isdir(target) and is_inside(target, top):
            folder = target.resolve()
            with writable(folder):
                _merge(source, folder, top)
            continue
        if _is_folder(target):
            if os.listdir(target):
                raise ValueError(f"it has a file where an earlier source has the directory {target}")
            target.rmdir()
        if _is_folder(source):
            target.unlink(missing_ok=True)
            with writable(source):  # A folder that moves has its '..' rewritten.
                source.rename(target)
        else:
            source.replace(target)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


class _Refused(Exception):
    """An archive is not safe to unpack. The text says why."""


def _too_deep() -> _Refused:
    return _Refused(f"its folders are nested deeper than the limit of {MAX_DEPTH}")


def _too_large(limit: int) -> _Refused:
    return _Refused(f"it unpacks to more than its limit of {limit / 2**30:.1f} GiB")


@contextlib.contextmanager
def _decompressed(archive: Path, magic: bytes) -> Iterator[IO[bytes]]:
    for start, program in _PROGRAMS.items():
        if magic.startswith(start):
            with (
                open(archive, "rb") as file,
                subprocess.Popen([program, "-dc"], stdin=file, stdout=subprocess.PIPE) as process,
            ):
                assert process.stdout
                yield process.stdout
            if process.returncode:
                raise ValueError(f"{program} exited with {process.returncode}")
            return
    opener = next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), None)
    with opener(archive) if opener else open(archive, "rb") as stream:
        yield stream


def _limited(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_CHUNK):
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
        yield chunk


def _is_tar(start: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def _untar(first: bytes, chunks: Iterator[bytes], into: Path, options: list[str]) -> None:
    """Unpack with GNU tar, which is faster than `tarfile`, and does not write through a link that the archive made."""
    command = ["tar", "--extract", "--file=-", "--no-same-owner", "--no-same-permissions", *options]
    environ = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    with tempfile.TemporaryFile(dir=into.parent) as said:
        with subprocess.Popen(
            command, cwd=into, env=environ, stdin=subprocess.PIPE, stdout=said, stderr=said, bufsize=0
        ) as tar:
            assert tar.stdin
            with contextlib.suppress(BrokenPipeError):
                tar.stdin.write(first)
                tar.stdin.writelines(chunks)
        said.seek(0)
        lines = said.read(_CHUNK).decode(errors="replace").splitlines()
    if outside := [line for line in lines if "Member name contains '..'" in line]:
        raise _outside(outside[0].removeprefix("tar: ").rpartition(": ")[0])
    if tar.returncode:
        if any("name too long" in line and line.count("/") > MAX_DEPTH for line in lines):
            raise _too_deep()
        if any("No space left" in line or "quota exceeded" in line for line in lines):
            raise ExternalError(f"{into.parent}: No space left on device")
        raise ValueError("; ".join(lines[:3]))


def _outside(member: str) -> _Refused:
    return _Refused(f"its member '{member}' lies outside the directory that it unpacks into")


def _unzip(archive: Path, into: Path, limit: int) -> None:
    with zipfile.ZipFile(archive) as zipped:
        members = zipped.infolist()
        if sum(member.file_size for member in members) > limit:  # zipfile reads no more than a member declares.
            raise _too_large(limit)
        for member in members:
            path, mode = into / member.filename, member.external_attr >> 16
            if member.filename.count("/") > MAX_DEPTH:
                raise _too_deep()
            if not is_inside(path, into):
                raise _outside(member.filename)
            (path if member.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                path.symlink_to(os.fsdecode(zipped.read(member)))
            elif not member.is_dir():
                is_executable = mode & 0o100 and member.create_system != _MADE_ON_WINDOWS  # As unzip has it.
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o777 if is_executable else 0o666)
                with open(descriptor, "wb") as file, zipped.open(member) as content:
                    shutil.copyfileobj(content, file)
                modified = time.mktime((*member.date_time, 0, 0, -1))
                os.utime(path, (modified, modified))  # make compares these.
