"""Draw the README's picture: run `bt` on a terminal, until its live view fills the screen, and keep that as SVG.

Usage: python tools/picture.py install RECIPE... > docs/live-view.svg
"""

import contextlib
import html
import itertools
import os
import pty
import re
import subprocess
import sys
import termios
from pathlib import Path

import pyte

COLUMNS, ROWS = 76, 9
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 20, 16
COLOURS = {"green": "#7ee787", "cyan": "#79c0ff", "brown": "#e3b341", "red": "#ff7b72", "default": "#e6edf3"}


def full_frame(arguments):
    screen = pyte.Screen(COLUMNS, ROWS)
    stream, (ours, theirs) = pyte.ByteStream(screen), pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    command = [Path(sys.executable).with_name("bt"), *arguments]
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # The terminal has closed.
            while not is_full(screen.display):
                stream.feed(os.read(ours, 2**16))
            process.terminate()
            return [[screen.buffer[y][x] for x in range(COLUMNS)] for y in range(ROWS)]
    sys.exit("\n".join([*screen.display, "The view never filled the screen; name more recipes."]))


def is_full(lines):
    """The first lines, which hold this machine's paths, have scrolled away."""
    ended, running = (
        {line.split()[1] for line in lines if re.match(start, line)} for start in (r"\[.*\] \S", r"[^ -~] \S")
    )
    return lines[-1].startswith(f"{len(ended)} of ") and len(ended | running) == ROWS - 1 and len(running) > 2


def texts(row, cells):
    """Each word has its own position, so that columns line up in any font."""
    for (colour, bold, blank), run in itertools.groupby(
        enumerate(cells), lambda each: (each[1].fg, each[1].bold, each[1].data == " ")
    ):
        columns, characters = zip(*run, strict=True)
        if not blank:
            place = f'x="{MARGIN + columns[0] * CELL_WIDTH:.1f}" y="{MARGIN + (row + 0.75) * CELL_HEIGHT}"'
            style = f'fill="{COLOURS.get(colour, COLOURS["default"])}"' + (' font-weight="bold"' if bold else "")
            yield f"<text {place} {style}>{html.escape(''.join(each.data for each in characters))}</text>"


def main():
    cells = full_frame(sys.argv[1:])
    prompt = [pyte.screens.Char(each, bold=True) for each in f"$ bt {' '.join(sys.argv[1:])}"]
    size = f'width="{2 * MARGIN + COLUMNS * CELL_WIDTH:.0f}" height="{2 * MARGIN + (ROWS + 1) * CELL_HEIGHT}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14">',
        f'<rect {size} rx="8" fill="#0d1117"/>',
        *("".join(texts(row, each)) for row, each in enumerate([prompt, *cells])),
        "</svg>\n",
    ]
    sys.stdout.write("\n".join(lines))


if __name__ == "__main__":
    main()
