"""The results of a package's own tests, from what googletest, CTest, automake and pytest print."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from buildtool.base.frozen import Frozen
from buildtool.reports.logscan import lines_with

_WORDS = (b"# ", b" passed", b" failed", b"[  ", b"PASS", b"FAIL", b"SKIP", b"ERROR", b"RERUN", b"Test ")
_TOOLS = ("CTest", "automake", "pytest", "googletest")
"""One tool may run another and show its output too, so the outermost one that reported is believed."""
_CASES = {
    "CTest": r"^ *(?:\d+/\d+ )?Test +#\d+: (?P<name>.+?) \.*[ *]*"
    r"(?P<word>Passed|Failed|Skipped|Timeout|Exception|Not Run)",
    "automake": r"^(?P<word>X?PASS|X?FAIL|SKIP|ERROR): (?P<name>\S+(?: \d+\b.*)?)$",
    "googletest": r"\[ +(?P<word>OK|FAILED|SKIPPED) +\] (?P<name>[^\s,]+\.[^\s,]+).*\(\d+ ms\)$",
    "pytest": r"^(?=.*?\b(?P<word>X?PASS(?:ED)?|X?FAIL(?:ED)?|SKIPPED|ERROR|RERUN)\b)(?:.*? )??(?P<name>\S+\.py::\S+)",
}
_MEANINGS = {
    **dict.fromkeys(("ok", "pass", "passed", "xfail", "xfailed", "xpassed"), "passed"),
    **dict.fromkeys(("skip", "skipped"), "skipped"),
}
_MOST_CASES = 20_000


class Case(Frozen):
    name: str
    result: str
    """One of passed, failed, skipped and flaky. A flaky test failed, and passed when it was run again."""


class Counts(Frozen):
    tool: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0
    cases: tuple[Case, ...] = ()
    """The tests that the tool named. Of very many, those that passed are left out."""


def count_tests(log: Path, spans: Iterable[tuple[int, int | None]]) -> Counts | None:
    cases: dict[str, dict[str, str]] = {tool: {} for tool in _TOOLS}
    totals: dict[str, Counter[str]] = {tool: Counter() for tool in _TOOLS}
    for line in (line for start, end in spans for line in lines_with(log, _WORDS, start, end)):
        for tool, pattern in _CASES.items():
            if found := re.search(pattern, line.text):
                result = _MEANINGS.get(found["word"].lower(), "failed")
                result = "skipped" if "Not Run (Disabled)" in line.text else result
                recovered = result == "passed" and cases[tool].get(found["name"]) in ("failed", "flaky")
                cases[tool][found["name"]] = "flaky" if recovered and tool != "automake" else result
        for tool, result, count in _totals(line.text):
            totals[tool][result] += count
    for tool in _TOOLS:
        if cases[tool] or totals[tool]:
            counts = Counter(cases[tool].values())
            if totals[tool]:  # A tool need not name every test, and automake's names repeat between directories.
                counts = totals[tool] + Counter(flaky=counts["flaky"]) - Counter(passed=counts["flaky"])
            named = [Case(*each) for each in cases[tool].items()]
            kept = named if len(named) <= _MOST_CASES else [each for each in named if each.result != "passed"]
            return Counts(
                tool, counts["passed"], counts["failed"], counts["skipped"], counts["flaky"], tuple(kept[:_MOST_CASES])
            )
    return None


def _totals(line: str) -> Iterator[tuple[str, str, int]]:
    if found := re.fullmatch(r"# (X?PASS|X?FAIL|SKIP|ERROR): +(\d{1,9})", line):
        yield "automake", _MEANINGS.get(found[1].lower(), "failed"), int(found[2])
    elif re.fullmatch(r"=* ?(\d+ \w+,? )+in [\d.]+s.*", line):
        for count, word in re.findall(r"(\d{1,9}) (x?passed|x?failed|error|skipped)", line):
            yield "pytest", _MEANINGS.get(word, "failed"), int(count)
