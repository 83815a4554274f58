"""Run one shell command so that neither it nor anything it starts outlives `bt`."""

import contextlib
import math
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from buildtool.base.errors import BuildError
from buildtool.build.protocol import CommandResult
from buildtool.process.endless_output import QuestionWatch
from buildtool.process.log import Log

MAX_LOG_BYTES = 4 * 2**30
_LONGEST_QUESTION = 200
_KEPT_OUTPUT = 2**16
_CHUNK = 2**20
# It leads the command's process group, and reads a pipe that only this process writes to. However this process ends,
# the pipe closes, and it ends the group.
_WATCHDOG = "trap '' TERM; read -r _; kill -s TERM 0; sleep 0.1; kill -s KILL 0"


class LoggedError(BuildError):
    """A failure that the log explains, from an offset on."""

    def __init__(self, message: str, offset: int, exit_code: int = 0) -> None:
        super().__init__(message, offset, exit_code)
        self.offset, self.exit_code = offset, exit_code

    def __str__(self) -> str:
        return str(self.args[0])


def run_command(
    command: str,
    cwd: Path,
    env: Mapping[str, str],
    log: Log,
    descriptors: Sequence[int] = (),
    *,
    check: bool = True,
    seconds: float | None = None,
) -> CommandResult:
    """Give the end of its output, with its status. With `check`, a failure raises LoggedError."""
    log.say(f"in {cwd}: {command}")
    offset = log.offset
    if not cwd.is_dir():
        raise BuildError(f"the directory {cwd} is gone, so '{command}' cannot run there")
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as watchdog:
        process = subprocess.Popen(
            ["/bin/bash", "-c", command],
            cwd=cwd,
            env=env,
            stdin=quiet,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            process_group=watchdog.pid,
        )
        assert process.stdout
        with process.stdout as pipe:
            deadline = math.inf if seconds is None else time.monotonic() + seconds
            output, complaint = _stream(process, pipe.fileno(), log, watchdog.pid, deadline)
    if complaint:  # Only the end of so much output is worth searching for a cause.
        raise LoggedError(
            f"this command was stopped, since {complaint}: {command}", max(offset, log.offset - _KEPT_OUTPUT)
        )
    if check and process.returncode and time.monotonic() > deadline:
        raise LoggedError(f"this command did not end within {seconds:.0f} s: {command}", offset)
    if check and (code := process.returncode):
        ending = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        raise LoggedError(f"this command {ending}: {command}", offset, code)
    return CommandResult(output.decode(errors="replace"), process.returncode)


def _stream(process: subprocess.Popen[bytes], pipe: int, log: Log, group: int, deadline: float) -> tuple[bytes, str]:
    """Copy a command's output to the log until it ends.

    Returns the end of the output and, if the command was stopped because of its output, the reason.
    """
    tail, size, complaint = b"", 0, ""
    room = MAX_LOG_BYTES - log.offset
    watch = QuestionWatch()

    def copy(patience: float) -> bool | None:
        """Whether the pipe is still open; None if it was silent."""
        nonlocal tail, size
        if not select.select([pipe], [], [], patience)[0]:
            return None
        data = os.read(pipe, _CHUNK)
        log.write(data)
        tail = (tail + data)[-_KEPT_OUTPUT:]
        size += len(data)
        return bool(data)

    # The pipe's end alone is no sign: something that the command left running may hold it open.
    while process.poll() is None and time.monotonic() < deadline and not complaint:
        if copy(0.2) is False:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(None if deadline == math.inf else deadline - time.monotonic())
        elif size > room:
            complaint = f"the log passed its limit of {MAX_LOG_BYTES / 2**30:g} GiB"
        elif question := watch.endless_question(tail, size):
            asked = log.secrets.mask(question)[-_LONGEST_QUESTION:]
            complaint = f"it keeps asking '{asked}' and a build has no input (answer through an option or a pipe)"
    os.killpg(group, signal.SIGKILL)
    process.wait()
    copy(0)  # One read takes all that a pipe can hold.
    log.end_line()
    return tail, complaint
