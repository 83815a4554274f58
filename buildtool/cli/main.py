"""The `bt` command. It imports as little as it can before it knows what is asked."""

import gc
import os
import sys

from buildtool import __version__

_ENDED_BY_SIGPIPE = 128 + 13
_MAY_HAVE_WORK_AT_EXIT = ("atexit", "runpy", "importlib.util")
"""Exit handlers need the first. Hooks and a site's easyblocks, which may leave a file open, are loaded with the
others."""


def main() -> int:
    _open_closed_streams()
    try:
        status = _answer(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        return _explain(error)
    if sys.modules.keys().isdisjoint(_MAY_HAVE_WORK_AT_EXIT) and not _has_threads():
        sys.stderr.flush()
        os._exit(status)  # Taking the modules apart would be a tenth of a quick command's time.
    gc.freeze()  # Python would go through all that was allocated once more on its way out.
    return status


def _has_threads() -> bool:
    threading = sys.modules.get("threading")
    return threading is not None and threading.active_count() > 1


def _open_closed_streams() -> None:
    """Open /dev/null for each closed standard stream.

    The next file to be opened would otherwise take its descriptor.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, errors="backslashreplace")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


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


def _explain(error: OSError) -> int:
    import contextlib

    from buildtool.base.errors import ExternalError, describe_os_error
    from buildtool.cli.output import say

    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more on its way out.
    if isinstance(error, BrokenPipeError):
        return _ENDED_BY_SIGPIPE
    say(describe_os_error(error))
    return ExternalError.status
