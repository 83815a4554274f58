"""What one command takes: time, the machine's cores, and the memory of the tool itself."""

import contextlib
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_SAMPLE_SECONDS = 0.25


class Use(NamedTuple):
    seconds: float
    percent_busy: float
    """The CPU time of the command and all that it started, as a share of what the cores could have given."""
    megabytes: float
    """The sampled peak of the command and its forks together, without the programs that they run."""


def measure(command, cwd, env):
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output)
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], _SAMPLE_SECONDS)[0]:
            peak = max(peak, _kilobytes(process.pid, _command_line(process.pid)))
        seconds = time.perf_counter() - start
        _, status, usage = os.wait4(process.pid, 0)
        os.close(ended)
        if status:
            output.seek(0)
            sys.exit(f"{command[-1]} failed:\n{output.read()[-3000:].decode(errors='replace')}")
    available = seconds * len(os.sched_getaffinity(0))
    return Use(seconds, 100 * (usage.ru_utime + usage.ru_stime) / available, peak / 1000)


def _command_line(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes().strip(b"\0")


def _kilobytes(pid, command_line):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
        if _command_line(pid) in (command_line, b""):  # The sandbox blanks it.
            children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
            return _own_kilobytes(pid) + sum(_kilobytes(child, command_line) for child in children)
    return 0


def _own_kilobytes(pid):
    """The proportional set size, which counts once what forks share.

    Only root can read that of a confined process. Other users get its resident size, which is larger.
    """
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except PermissionError:
        text = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"^(?:Pss|VmRSS):\s+(\d+)", text, re.M)))
