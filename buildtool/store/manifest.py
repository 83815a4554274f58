"""The list of an install's files. It is apart from the receipt, which every plan reads and must stay small."""

import json
import os
from pathlib import Path

from buildtool.files import sha256
from buildtool.store.layout import OWN

FORMAT = 1


def write_manifest(prefix: Path) -> None:
    """One JSON value a line: the format, then each file with its mode, size and checksum, or each link's target."""
    with open(prefix / OWN / "files.jsonl", "w") as manifest:
        manifest.write(json.dumps({"format": FORMAT}) + "\n")
        pending = [""]
        while pending:
            folder = pending.pop()
            for entry in sorted(os.scandir(prefix / folder), key=lambda entry: entry.name):
                path = folder + entry.name
                if entry.is_symlink():
                    manifest.write(json.dumps({"path": path, "link": os.readlink(entry)}) + "\n")
                elif entry.is_file():
                    status = entry.stat()
                    facts = {"mode": status.st_mode & 0o7777, "size": status.st_size, "sha256": sha256(entry.path)}
                    manifest.write(json.dumps({"path": path, **facts}) + "\n")
                elif entry.is_dir() and path != OWN:
                    pending.append(f"{path}/")
