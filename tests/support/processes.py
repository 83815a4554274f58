"""The processes that a test has started, found by descent."""

import contextlib
from pathlib import Path


def descendants(pid):
    """The command line of each descendant of a process, by process id."""
    found, pending = {}, [pid]
    for parent in pending:
        for children in Path(f"/proc/{parent}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                for child in map(int, children.read_text().split()):
                    pending.append(child)
                    found[child] = Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
    return found


def listening(pid):
    """The addresses that TCP servers have in a process's network, as the kernel writes them."""
    lines = [line for kind in ("tcp", "tcp6") for line in Path(f"/proc/{pid}/net/{kind}").read_text().splitlines()[1:]]
    return {line.split()[1].partition(":")[0] for line in lines if line.split()[3] == "0A"}


def of_its_ancestors(*names):
    """A command that prints these entries of /proc for itself and the four processes above it, which end at `bt`."""
    files = " ".join(f"/proc/$p/{name}" for name in names)
    return f"p=$$; for _ in 0 1 2 3 4; do cat {files}; p=$(sed -n 's/^PPid:.//p' /proc/$p/status); done"
