"""Put any text into Markdown so that it stays text: it breaks out of nothing, and mentions no one."""

import re


def plain(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", " ".join(text.split()))
    # A backslash does not stop a mention or a reference to an issue; a space of no width does.
    return re.sub(r"[@#](?=\w)", "\\g<0>\u200b", escaped)


def code(text: str) -> str:
    """The text as inline code, on one line. It is safe in a table's cell too."""
    text = " ".join(text.split()).replace("|", "\\|")
    ticks = _longer_than_any(text, 1)
    if "`" in text:
        return f"{ticks} {text} {ticks}"
    return f"`{text}`" if text else ""


def block(text: str) -> str:
    fence = _longer_than_any(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _longer_than_any(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
