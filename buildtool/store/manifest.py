"""The list of an install's files. It is apart from the receipt, which every plan reads and must stay small.

It has one JSON value a line: the format; each file with its mode, size and checksum, or each link with its target;
and, from format 2 on, the checksum of all the lines before, so that a list which has lost some is known as damaged.
"""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from buildtool.base.files import sha256
from buildtool.base.json_record import Damaged, TooNew
from buildtool.store.layout import OWN
from buildtool.store.receipt import read_receipt, receipt_path

FORMAT = 2
Facts = dict[str, Any]


class Manifest(NamedTuple):
    files: dict[str, Facts]
    begun_ns: int
    """When the listing began, by the file system's clock. A file that has not changed since is as listed."""


def manifest_path(prefix: Path) -> Path:
    return prefix / OWN / "files.jsonl"


def write_manifest(prefix: Path, fixed: Mapping[str, Facts | None]) -> None:
    """Write the list of a prefix's files.

    A path in `fixed` gets the facts given there, or is left out if they are None.
    """
    import hashlib

    with open(manifest_path(prefix), "wb") as manifest:
        begun = 0 if any(fixed.values()) else os.fstat(manifest.fileno()).st_mtime_ns
        found = ((path, facts_of(entry)) for path, entry in walk(prefix) if path not in fixed)
        listed = ({"path": path, **facts} for path, facts in itertools.chain(found, fixed.items()) if facts)
        checksum = hashlib.sha256()
        for value in itertools.chain([{"format": FORMAT, "begun_ns": begun}], listed):
            line = f"{json.dumps(value)}\n".encode()
            checksum.update(line)
            manifest.write(line)
        manifest.write(f"{json.dumps({'end': checksum.hexdigest()})}\n".encode())
        manifest.flush()
        os.fsync(manifest.fileno())


def read_manifest(prefix: Path) -> Manifest:
    import hashlib

    path = manifest_path(prefix)
    try:
        with open(path, "rb") as manifest:
            checksum = hashlib.sha256(first := manifest.readline())
            if (head := json.loads(first))["format"] > FORMAT:
                raise TooNew(f"{path} has format {head['format']}, and this bt reads up to {FORMAT}: upgrade bt")
            files, end = {}, None
            for line in manifest:
                facts = json.loads(line)
                if (end := facts.get("end")) is None:
                    checksum.update(line)
                    files[facts.pop("path")] = facts
        whole = _lists_all_that_was_built(prefix, files) if head["format"] == 1 else end == checksum.hexdigest()
        if not whole:
            raise ValueError("lines are missing or changed")
        return Manifest(files, head.get("begun_ns", 0))
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Damaged(f"{path} is damaged ({error})") from None


def _lists_all_that_was_built(prefix: Path, files: Mapping[str, Facts]) -> bool:
    """Whether a manifest of format 1, which has no checksum, is complete.

    For an install that was built in one go, it must list every file that is older than the receipt.
    """
    if not ((receipt := read_receipt(prefix)) and receipt.key):
        return True
    committed = receipt_path(prefix).stat().st_mtime_ns
    unlisted = (entry for path, entry in walk(prefix) if path not in files and not is_bytecode(path))
    return all(entry.stat(follow_symlinks=False).st_ctime_ns > committed for entry in unlisted)


def walk(prefix: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file and link outside bt's own directory. A directory that cannot be read is yielded as one entry."""
    pending: list[tuple[str, os.DirEntry[str] | None]] = [("", None)]
    while pending:
        folder, directory = pending.pop()
        try:
            entries = sorted(os.scandir(f"{prefix}/{folder}"), key=lambda entry: entry.name)
        except PermissionError:
            if not directory:
                raise
            yield folder.removesuffix("/"), directory
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name, entry
            elif folder + entry.name != OWN:
                pending.append((f"{folder}{entry.name}/", entry))


def facts_of(entry: os.DirEntry[str]) -> Facts:
    if entry.is_symlink():
        return {"link": os.readlink(entry)}
    status = entry.stat()
    if not entry.is_file():  # A pipe or a socket has no content.
        return {"mode": status.st_mode & 0o7777}
    return {"mode": status.st_mode & 0o7777, "size": status.st_size, "sha256": sha256(entry.path)}


def is_bytecode(path: str) -> bool:
    """Whether a path is cached bytecode, which Python writes into an install whenever it runs."""
    return path.endswith(".pyc") and "__pycache__/" in path


def differences(prefix: Path) -> Iterator[tuple[str, str]]:
    """Each path that is changed, added or missing. Every file is read, so that a failing disk shows too."""
    listed = read_manifest(prefix).files
    for path, entry in walk(prefix):
        facts = listed.pop(path, None)
        if is_bytecode(path):
            continue
        if not facts:
            yield path, "added"
        elif facts != facts_of(entry):
            yield path, "changed"
    yield from ((path, "missing") for path in listed if not is_bytecode(path))


def not_as_installed(prefix: Path) -> dict[str, Facts | None]:
    """The paths that were added, changed or removed since the install, each with its facts in the manifest, if any."""
    if not manifest_path(prefix).exists():
        return dict.fromkeys(path for path, _ in walk(prefix))
    listed = read_manifest(prefix).files
    return {path: listed.get(path) for path, _ in differences(prefix)}
