"""How many of a package's own tests passed, from the summaries that test tools print."""

import re
from collections import Counter
from pathlib import Path

from buildtool.frozen import Frozen
from buildtool.reports.logscan import lines_with

_WORDS = (b"# ", b" passed", b" failed", b"[  ", b"(Skipped)")
_AUTOMAKE = {
    "PASS": "passed",
    "XFAIL": "passed",
    "FAIL": "failed",
    "XPASS": "failed",
    "ERROR": "failed",
    "SKIP": "skipped",
}
_PYTEST = {"passed": "passed", "xfailed": "passed", "failed": "failed", "error": "failed", "skipped": "skipped"}


class Counts(Frozen):
    tool: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0


def count_tests(log: Path, start: int, end: int | None) -> Counts | None:
    # One tool may run another and show its summary too, so the outermost one that reported is believed.
    tools: dict[str, Counter[str]] = {tool: Counter() for tool in ("CTest", "automake", "pytest", "googletest")}
    for line in lines_with(log, _WORDS, start, end):
        if match := re.fullmatch(r"\d+% tests passed, (\d{1,9}) tests failed out of (\d{1,9})", line.text):
            tools["CTest"].update(failed=int(match[1]), passed=int(match[2]) - int(match[1]))
        elif re.fullmatch(r"\s+\d+ - .+ \(Skipped\)", line.text):
            tools["CTest"].update(passed=-1, skipped=1)
        elif (match := re.fullmatch(r"# (\w+): +(\d{1,9})", line.text)) and match[1] in _AUTOMAKE:
            tools["automake"][_AUTOMAKE[match[1]]] += int(match[2])
        elif re.fullmatch(r"=* ?(\d+ \w+,? )+in [\d.]+s.*", line.text):
            for count, word in re.findall(rf"(\d{{1,9}}) ({'|'.join(_PYTEST)})", line.text):
                tools["pytest"][_PYTEST[word]] += int(count)
        elif match := re.match(r"\[ +(PASSED|FAILED|SKIPPED) +\] (\d{1,9}) tests?\b", line.text):
            tools["googletest"][match[1].lower()] += int(match[2])
    return next((Counts(tool, **counts) for tool, counts in tools.items() if counts), None)
