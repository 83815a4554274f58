"""The `bt` command. It imports as little as it can before it knows what is asked."""

import gc
import sys

from buildtool import __version__


def main() -> int:
    if sys.argv[1:] == ["--version"]:
        print(f"bt {__version__}")
        return 0
    if sys.argv[1:] == ["--help"]:
        from buildtool.cli.help import overview

        print(overview())
        return 0
    # Most of what a command allocates lives to its end, so looking for cycles often only costs time.
    gc.set_threshold(200_000)
    from buildtool.cli.dispatch import dispatch

    status = dispatch(sys.argv[1:])
    gc.freeze()  # Python would go through all of it once more on its way out.
    return status
