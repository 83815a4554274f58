"""The `bt` command. It imports as little as it can before it knows what is asked."""

import sys

from buildtool import __version__


def main() -> int:
    if sys.argv[1:] == ["--version"]:
        print(f"bt {__version__}")
        return 0
    from buildtool.cli.dispatch import dispatch

    return dispatch(sys.argv[1:])
