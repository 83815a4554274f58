"""The `bt` command. It imports as little as it can before it knows what is asked."""

import gc
import os
import sys

from buildtool import __version__

_ENDED_BY_SIGPIPE = 128 + 13


def main() -> int:
    try:
        status = _answer(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more on its way out.
        return _ENDED_BY_SIGPIPE
    gc.freeze()  # It would also go through all that was allocated.
    return status


def _answer(words: list[str]) -> int:
    if words == ["--version"]:
        print(f"bt {__version__}")
        return 0
    if words == ["--help"]:
        from buildtool.cli.help import overview

        print(overview())
        return 0
    # Most of what a command allocates lives to its end, so looking for cycles often only costs time.
    gc.set_threshold(200_000)
    from buildtool.cli.dispatch import dispatch

    return dispatch(words)
