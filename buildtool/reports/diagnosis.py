"""Why a build failed: its first real error, and whether the recipe or something external is to blame."""

import itertools
import re
import signal
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.base.errors import ExternalError
from buildtool.base.frozen import Frozen
from buildtool.process.events import Failure
from buildtool.reports.logscan import Line, last_lines, lines_around, lines_with

Blame = Literal["recipe", "surroundings"]
"""Whose fault a failure is, as records store it. The surroundings are the disk, the memory and the network."""
_TAIL = 30
_FRAMES = 5
_LONGEST_TRACEBACK = 400


class _Kind(NamedTuple):
    name: str
    blame: Blame
    pattern: str


_SUMMARY = (
    r"^error: (subprocess-exited|metadata-generation|legacy-install|failed-wheel|command .* failed|could not compile"
    r"|aborting due|linking with|failed to run custom build|failed to compile|build failed|`cargo .* failed)"
    r"|^ERROR: (Failed (to )?build|Could not build wheels|Command errored out|[\w ]+ failed( for package .*)?$)"
)
"""What pip, setuptools, cargo and R print before or after the cause."""

_KINDS = (
    _Kind("full disk", "surroundings", r"No space left on device|Disk quota exceeded"),
    _Kind(
        "killed",
        "surroundings",
        r"Killed signal terminated|terminated with signal 9|\] Killed$|\d+ Killed( |$)|\] Error 137$"
        r"|virtual memory exhausted|: out of memory allocating",
    ),
    _Kind("sanitizer", "recipe", r"==(ERROR|WARNING): \w+Sanitizer|^WARNING: ThreadSanitizer"),
    _Kind(
        "compiler",
        "recipe",
        r"^(cargo:warning=)?\S[^:]*(:\d+){1,2}: (fatal )?[eE]rror:|^\S+\(\d+\): (catastrophic )?error"
        r"|^(Fatal )?Error: |^error(\[E\d+\])?: (?!RPC)|^\S*(cc|g\+\+|gfortran|clang\S*|cc1\S*): (fatal )?error: ",
    ),
    _Kind(
        "linker",
        "recipe",
        r"undefined reference to|multiple definition of|cannot find -l|\bl?ld(\.\w+)?: (fatal )?error: ",
    ),
    _Kind(
        "network",
        "surroundings",
        r"^fatal: (unable to (access|connect|look up)|early EOF|[Cc]ould not read from remote"
        r"|the remote end hung up|read error)"
        r"|^error: RPC failed|Could not resolve host|Temporary failure in name resolution"
        r"|^curl: \((6|7|18|28|35|52|56)\)"
        r"|Network is unreachable|NewConnectionError|unable to resolve host",
    ),
    _Kind("configure", "recipe", r"^configure(\.ac:\d+)?: error: |^CMake Error|meson[._]\S+:\d+:\d+: ERROR: "),
    _Kind(
        "patch",
        "recipe",
        r"^Hunk #\d+ FAILED|^can't find file to patch|^Reversed \(or previously applied\)|^patch: \*\*\*\*",
    ),
    _Kind("interpreter", "recipe", r"^Error (in .*)?:( |$)"),
    _Kind("missing module", "recipe", r"Can't locate \S+ in @INC"),
    _Kind(
        "test",
        "recipe",
        r"^(FAIL|XPASS): |^\[  FAILED  \]|\*\*\*(Failed|Exception|Timeout)|^FAILED \S+::|^# +Failed test",
    ),
    _Kind("traceback", "recipe", r"^Traceback \(most recent call last\):"),
    _Kind("script", "recipe", r"^\w+Error: |^thread '.* panicked at | at \S+\.PL line \d+"),
    _Kind(
        "command",
        "recipe",
        r"command not found$|: \d+: \S+: not found$|error while loading shared libraries|^make\S*: \S+: No such file",
    ),
    _Kind("tool", "recipe", r"^ERROR: "),
    _Kind("summary", "recipe", _SUMMARY),
    _Kind("make", "recipe", r"^g?make(\[\d+\])?: \*\*\* |^\S+:\d+: \*\*\* |^ninja: (build stopped|error)"),
)
"""The kinds of error, with the best explanation of a failure first."""
_EQUALS = dict.fromkeys(("linker", "network", "configure", "patch", "interpreter"), "compiler")
"""The kinds that share the rank of another. Among equals, the first in the log is the cause of the others."""
_WORDS = (
    *(b"No space left", b"Disk quota", b"Killed", b"signal 9", b"memory exhausted", b"out of memory", b"Sanitizer"),
    *(b"Error", b"ERROR:", b"error:", b"error[", b"): error", b"catastrophic error", b"error while", b"fatal: "),
    *(b"undefined ref", b"multiple def", b"t find ", b"resolve host", b"name resol", b"curl: (", b"is unreachable"),
    *(b"FAIL", b"XPASS", b"Reversed (", b"***", b"Traceback", b"not found", b"No such file", b"ninja: "),
    *(b"t locate ", b"Failed test", b"panicked at", b".PL line"),
    *(b"error\x1b", b"arning:", b"arning ", b"arning\x1b", b"WARNING"),
)
"""Only a line with one of these is held against the patterns. None may be part of a flag, as `error` is of -Werror."""
_WARNING = r"(?i)(^|: |^CMake )warning\b"


class Diagnosis(Frozen):
    blame: Blame
    kind: str = ""
    first_error: Line | None = None
    context: tuple[Line, ...] = ()
    """The lines around the first error."""
    tail: tuple[Line, ...] = ()
    """The end of the failed command's output."""
    errors: int = 0
    warnings: int = 0

    @property
    def frames(self) -> list[str]:
        """The top of the stack of a sanitizer's finding."""
        if self.kind != "sanitizer" or not self.first_error:
            return []
        below = [line.text.strip() for line in self.context if line.number > self.first_error.number]
        frames = itertools.dropwhile(lambda text: not text.startswith("#0 "), below)
        return list(itertools.takewhile(lambda text: text.startswith("#"), frames))[:_FRAMES]


def diagnose(failure: Failure, log: Path, end: int | None = None) -> Diagnosis:
    """`end` is where the failure's stretch of the log ends, if the build went on after it."""
    killed = failure.exit_code in (-signal.SIGKILL, 128 + signal.SIGKILL)
    blame: Blame = "surroundings" if killed or failure.status == ExternalError.status else "recipe"
    if failure.log_offset < 0 or not log.is_file():
        return Diagnosis(blame)
    summaries_first = sorted(_KINDS, key=lambda kind: kind.name != "summary")  # They look like other kinds too.
    patterns = [(kind, re.compile(kind.pattern)) for kind in summaries_first]
    order = [kind.name for kind in _KINDS]
    best: tuple[int, _Kind, Line] | None = None
    errors = warnings = 0
    for line in lines_with(log, _WORDS, failure.log_offset, end):
        if line.text.startswith("== "):
            continue
        text = line.text.lstrip()  # pip and cargo indent what the programs that they start have printed.
        if re.search(_WARNING, text) and "error:" not in text and "Sanitizer" not in text:
            warnings += 1
        elif kind := next((kind for kind, pattern in patterns if pattern.search(text)), None):
            if kind.name not in ("make", "summary") and not text.startswith("collect2"):  # These repeat another error.
                errors += 1
            rank = order.index(_EQUALS.get(kind.name, kind.name))
            if not best or rank < best[0]:
                best = rank, kind, line
    tail = _output(last_lines(log, _TAIL, failure.log_offset, end))
    if not best or (killed and best[1].blame == "recipe"):
        return Diagnosis(blame, "killed" if killed else "", None, (), tail, errors, warnings)
    _, kind, line = best
    following = lines_around(log, line.number, 0, _LONGEST_TRACEBACK, failure.log_offset, end)[1:]
    line = _cause(kind, line, [each for each in _output(following) if each.text.strip()])
    context = _output(lines_around(log, line.number, 5, 10, failure.log_offset, end))
    return Diagnosis(kind.blame, kind.name, line, context, tail, errors, warnings)


def _cause(kind: _Kind, line: Line, following: list[Line]) -> Line:
    """The line that says what is wrong, where the one that marks the error only leads up to it."""
    if kind.name == "traceback":
        return next((each for each in following if _indentation(each) <= _indentation(line)), line)
    rest = iter(following)
    for after in rest:
        if after.text.strip() == "Caused by:":  # cargo's chain, which ends with the first cause.
            line = next(rest, line)
        elif line.text.endswith(":") and re.match(r"\s*(Error(:| in )|thread '|unable to load)", line.text):
            line = after  # R and Rust put the message on a line of its own.
        else:
            break
    return line


def _indentation(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip())


def _output(lines: list[Line]) -> tuple[Line, ...]:
    return tuple(line for line in lines if not line.text.startswith("== "))
