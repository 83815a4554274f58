"""Read the files in which a package describes itself."""

from pathlib import Path


def text_of(path: Path) -> str:
    """The text of a file in any encoding, as far as it is UTF-8. It is empty if there is no such file."""
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""
