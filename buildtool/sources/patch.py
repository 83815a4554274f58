"""Get a patch ready for `patch`."""

import codecs
import re
from pathlib import Path

from buildtool.base.errors import BuildError

_NAMES = re.compile(rb"^(?:\+\+\+|---|\*\*\*) \"?([^\t\r\n\"]+)", re.MULTILINE)


def normalised(patch: Path) -> bytes:
    """The patch without what an editor may have added or dropped. `patch` itself copes with CRLF."""
    content = patch.read_bytes().removeprefix(codecs.BOM_UTF8)
    return content if content.endswith(b"\n") else content + (b"\r\n" if b"\r\n" in content[:200] else b"\n")


def guess_level(content: bytes, name: str, directory: Path) -> int:
    """The fewest leading directories to drop for the most of the patch's files to be there.

    If none is there, as for a patch that only adds files, every level would apply, and each in another folder.
    """
    # Some diff programs put spaces, not a tab, before the date.
    written = [name.decode(errors="surrogateescape") for name in _NAMES.findall(content)]
    paths = [
        re.split("/+", each) for name in written for each in {name.strip(), name.split(" ")[0]} if each != "/dev/null"
    ]
    if not paths:
        raise BuildError(
            f"{name} is not a patch in unified or context form. To copy it, write ('{name}', 'DIRECTORY')."
        )

    def files_there(level: int) -> int:
        below = [directory.joinpath(*parts[level:]) for parts in paths if len(parts) > level and parts[level]]
        return sum(path.is_file() for path in below)

    level = max(range(max(map(len, paths))), key=files_there)
    if not files_there(level):
        longest = max(paths, key=len)
        raise BuildError(
            f"none of the files that {name} names is in {directory}, so its level cannot be told. If it only adds "
            f"files, write ('{name}', 1), with the number of leading folders to drop from {'/'.join(longest)}."
        )
    return level
