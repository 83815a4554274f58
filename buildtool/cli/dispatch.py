"""Run the command that a command line asks for, and turn each way it can end into a message and a status."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from buildtool import __version__
from buildtool.base.errors import Error, Interrupted, UsageError
from buildtool.base.signals import STOPPING, stop_on
from buildtool.cli.arguments import parse
from buildtool.cli.output import say

_CACHED = ("install", "plan", "fetch")
"""The commands that are often repeated, and keep their evaluated recipes."""


def dispatch(words: Sequence[str]) -> int:
    stop_on(number for number in STOPPING if signal.getsignal(number) != signal.SIG_IGN)  # As under nohup.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape" if sys.stdout.encoding == "utf-8" else "backslashreplace")
    try:
        status = _run(words)
        sys.stdout.flush()
        return status
    except Error as error:
        say(str(error))
        return error.status
    except Interrupted as interrupted:
        say(f"Stopped by {signal.Signals(interrupted.signal).name}. Nothing is half installed.")
        return 128 + interrupted.signal


def _run(words: Sequence[str]) -> int:
    invocation = parse(words)
    if "version" in invocation.options:
        print(f"bt {__version__}")
        return 0
    if "help" in invocation.options or not invocation.command:
        from buildtool.cli import help

        asked, name = "help" in invocation.options, invocation.command
        text = help.of_command(name) if name else help.of_settings() if "settings" in invocation.arguments else ""
        print(text or help.overview(), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else UsageError.status
    from buildtool.operations.workspace import open_workspace, question_about
    from buildtool.settings.reading import NO_HOME, read_settings

    if os.path.expanduser("~") == "~":  # Libraries would fail on that, or make a directory of that name.
        os.environ["HOME"] = NO_HOME
    command = importlib.import_module(f"buildtool.cli.commands.{invocation.command.replace(' ', '_')}")
    question = question_about(invocation.arguments) if invocation.command in _CACHED else ""
    if invocation.command == "search":  # Every search needs the same lists of files.
        question = "search"
    with open_workspace(
        read_settings(invocation.settings, dict(os.environ)), invocation.terminal, question
    ) as workspace:
        status: int = command.run(invocation, workspace)
    return status
