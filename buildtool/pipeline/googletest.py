"""Run a googletest program in shards, so that a test that crashes costs no other its turn."""

import re
import shlex
import time
from collections.abc import Mapping, Sequence
from typing import Any

from buildtool.base.errors import BuildError
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.process.command import LoggedError

_SECONDS = 1800
_SHARDS = """for shard in $(seq 0 $((%(parallel)s - 1))); do
    GTEST_TOTAL_SHARDS=%(parallel)s GTEST_SHARD_INDEX=$shard {command} > {folder}/$shard.out 2>&1 &
done; wait"""


def run_googletest(build: CurrentBuild, options: Mapping[str, Any]) -> None:
    """A test that fails is run once more, unless a sanitizer found something: that is a finding, however rare."""
    program, seconds = options["program"], options.get("seconds", _SECONDS)
    deadline = time.monotonic() + seconds
    waiting = _listed(build, program, options.get("filter", "*"))
    offset, tried, failed = build.channels.log.offset, set[str](), []
    while waiting and time.monotonic() < deadline:
        results = _round(build, program, waiting, deadline)
        if not results:
            break
        again = [name for name, result in results.items() if result == "failed" and name not in tried]
        failed += [name for name, result in results.items() if result != "passed" and name not in again]
        tried.update(results)
        waiting = [name for name in waiting if name not in results] + again
    if waiting:
        late = time.monotonic() >= deadline
        cause = f"did not end within {seconds} s" if late else "ends without running them"
        raise LoggedError(f"{program} {cause}; left are {_some(waiting)}", offset)
    if failed:
        raise LoggedError(f"these tests failed: {_some(failed)}", offset)


def _listed(build: CurrentBuild, program: str, chosen: str) -> list[str]:
    listing = build.scratch / "googletest.list"
    build.run(f"{build['pretestopts']} {program} --gtest_list_tests --gtest_filter={shlex.quote(chosen)} > {listing}")
    names, suite = [], ""
    for line in listing.read_text(errors="replace").splitlines():
        if found := re.match(r"(\S+\.)(  #|$)", line):
            suite = found[1]
        elif suite and (found := re.match(r"  (\S+)", line)) and not re.search(r"(^|[./])DISABLED_", suite + found[1]):
            names.append(suite + found[1])
    if not names:
        raise BuildError(build.recipe.describe("googletest", f"no test of {program} matches {chosen}", near="filter"))
    return names


def _round(build: CurrentBuild, program: str, names: Sequence[str], deadline: float) -> dict[str, str]:
    folder = build.scratch / f"googletest-{time.monotonic_ns()}"
    folder.mkdir()
    (folder / "flags").write_text(f"--gtest_color=no\n--gtest_filter={':'.join(names)}\n")
    shards = _SHARDS.format(command=f"{program} --gtest_flagfile={folder}/flags {build['testopts']}", folder=folder)
    build.run(f"{build['pretestopts']} {shards}".strip(), check=False, seconds=deadline - time.monotonic())
    results: dict[str, str] = {}
    for path in sorted(folder.glob("*.out")):
        last, running, finding = "", False, False
        with open(path, "rb") as output:
            for line in output:
                build.channels.log.write(line)
                finding |= bool(re.search(rb"(ERROR|WARNING): \w+Sanitizer", line))
                if found := re.search(rb"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+\.[^\s,]+)", line):
                    if found[1] == b"RUN":
                        last, running = found[2].decode(errors="replace"), True
                    elif running:
                        results[last], running = "failed" if found[1] == b"FAILED" else "passed", False
        if last and (running or finding):  # It crashed or was stopped, or leaks were found at the end.
            results[last] = "finding" if finding else "failed"
            build.channels.log.end_line()
            build.channels.log.write(f"[  FAILED  ] {last} (0 ms)\n".encode())
    return results


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
