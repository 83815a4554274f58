"""The list of an install's files. It is apart from the receipt, which every plan reads and must stay small."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from buildtool.files import sha256
from buildtool.store.layout import OWN
from buildtool.stored import Damaged, TooNew

FORMAT = 1


def write_manifest(prefix: Path, fixed: Mapping[str, dict[str, Any] | None]) -> None:
    """One JSON value a line: the format, then each file with its mode, size and checksum, or each link's target.

    The `fixed` paths are listed with the facts given, or left out, whatever is there now.
    """
    with open(prefix / OWN / "files.jsonl", "w") as manifest:
        manifest.write(json.dumps({"format": FORMAT}) + "\n")
        found = ((path, facts_of(entry)) for path, entry in walk(prefix) if path not in fixed)
        for path, facts in itertools.chain(found, fixed.items()):
            if facts:
                manifest.write(json.dumps({"path": path, **facts}) + "\n")


def not_as_installed(prefix: Path) -> dict[str, dict[str, Any] | None]:
    """What others have put there or changed, each with what bt installed under that name, if anything."""
    if not (prefix / OWN / "files.jsonl").exists():
        return dict.fromkeys(path for path, _ in walk(prefix))
    listed = read_manifest(prefix)
    return {path: listed.get(path) for path, _ in differences(prefix)}


def read_manifest(prefix: Path) -> dict[str, dict[str, Any]]:
    path = prefix / OWN / "files.jsonl"
    try:
        with open(path, "rb") as manifest:
            if (version := json.loads(manifest.readline())["format"]) > FORMAT:
                raise TooNew(f"{path} has format {version}, and this bt reads up to {FORMAT}: upgrade bt")
            return {facts.pop("path"): facts for facts in map(json.loads, manifest)}
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Damaged(f"{path} is damaged ({error})") from None


def walk(prefix: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file and link, but for bt's own."""
    pending = [""]
    while pending:
        folder = pending.pop()
        for entry in sorted(os.scandir(f"{prefix}/{folder}"), key=lambda entry: entry.name):
            if entry.is_symlink() or entry.is_file():
                yield folder + entry.name, entry
            elif entry.is_dir() and folder + entry.name != OWN:
                pending.append(f"{folder}{entry.name}/")


def facts_of(entry: os.DirEntry[str]) -> dict[str, Any]:
    if entry.is_symlink():
        return {"link": os.readlink(entry)}
    status = entry.stat()
    return {"mode": status.st_mode & 0o7777, "size": status.st_size, "sha256": sha256(entry.path)}


def is_bytecode(path: str) -> bool:
    """Python writes these beside what was installed, whenever it runs."""
    return path.endswith(".pyc") and "__pycache__/" in path


def differences(prefix: Path) -> Iterator[tuple[str, str]]:
    """Each path that is changed, added or missing."""
    listed = read_manifest(prefix)
    for path, entry in walk(prefix):
        if (facts := listed.pop(path, None)) != facts_of(entry) and not is_bytecode(path):
            yield path, "changed" if facts else "added"
    yield from ((path, "missing") for path in listed if not is_bytecode(path))
