"""The time and the file-system calls of each command, on a small input and on a large one.

Usage: python benchmarks/commands.py [GROUP...], after ./run-tests has set up its programs. It needs strace.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from from_pr import with_public_recipes
from support.easybuild import CORPUS
from support.github import GitHub
from support.project import Project
from support.sandbox import Sandbox

_CALLS = "%file,fstat,getdents64"
"""Those that a network file system may have to ask its server about."""


def measure(bt, given, *arguments, again=(), **options):
    """It runs twice, since counting slows it. A command that cannot be repeated has other arguments for `again`."""

    def run(words, through=()):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        status = bt.start(*words, through=through, **quiet, **options).wait()
        expected = 1 if "failing" in given else 2 if words[0] == "check" else 0
        assert status in (0, expected), (words[:3], status)

    start = time.perf_counter()
    run(arguments)
    seconds = time.perf_counter() - start
    run(
        again or arguments,
        ["strace", "--seccomp-bpf", "-fqc", "-U", "calls,name", "-o", bt.top / "calls", "-e", _CALLS],
    )
    calls = int(re.search(r"(\d+) total", (bt.top / "calls").read_text())[1])
    name = " ".join(each for each in map(str, arguments[:2]) if re.fullmatch("[a-z-]+", each))
    return name, given, f"{seconds:.2f} s", f"{calls:,}"


def installs(bt, large):
    """All but the first are copies of a real install, each under its own name. Each stands on up to 40 others."""
    count = 5000 if large else 5
    bt("install", bt.package("p0"), *(bt.package(f"spare{each}") for each in (1, 2)))
    receipt = bt.software("p0/1.0/.bt/receipt.json").read_text()
    for number in range(1, count - 2):
        shutil.copytree(bt.software("p0/1.0"), prefix := bt.software(f"p{number}/1.0"), symlinks=True)
        own = json.loads(receipt.replace("p0/", f"p{number}/")) | {"dependencies": [f"p{number // 2}/1.0"]}
        below = {f"p{number * each // 40}/1.0": own["id"] for each in range(40)}
        own["fingerprint"]["builds"] = below | {f"p{number // 2}/1.0": own["id"]}
        (prefix / ".bt/receipt.json").write_text(json.dumps(own, indent=1))
    given, cache = f"{count:,} installs", f"--binary-cache={bt.top}/cache"
    for words in (["list"], ["env", "p2"], ["verify", "p2"], ["verify"], ["test", "p0"], ["log", "p0"], ["node"]):
        yield measure(bt, f"{given}, all" if words == ["verify"] else given, *words)
    yield measure(bt, given, "list", "--needs", "p1")
    yield measure(bt, given, "cache", "push", "spare1", cache, again=["cache", "push", "spare2", cache])
    yield measure(bt, given, "cache", "list", cache)
    yield measure(bt, given, "uninstall", "spare1", again=["uninstall", "spare2"])


def recipes(bt, large):
    paths = [each.relative_to(CORPUS) for each in CORPUS.glob("*/*/*.eb" if large else "u/UCX/UCX-1.19.0-*14.3.0.eb")]
    for command in ("show", "check"):
        yield measure(bt, f"{len(paths):,} of the public recipes", command, *paths, cwd=CORPUS)
    count = 100 if large else 1
    first, second = ([bt.package(f"{letter}{each}", checksums=None) for each in range(count)] for letter in "ab")
    yield measure(bt, f"{count} without a checksum", "checksums", *first, again=["checksums", *second])


def pull_requests(bt, large):
    count = 100 if large else 1
    given = f"{count} in the PR, {'the public recipes' if large else 'one'} in the repository"
    with GitHub(bt.top / "github") as forge:
        project = with_public_recipes(forge, bt) if large else Project(forge, bt)
        env = {"GITHUB_TOKEN": forge.tokens["bob"]}
        proposals = [
            [bt.recipe(f"{letter}{each}", dependencies=[("base", "1.0")]) for each in range(count)] for letter in "abc"
        ]
        project.bob("--new-pr", *proposals[0])  # The first use fetches the repository.
        yield measure(bt, given, "--new-pr", *proposals[1], again=["--new-pr", *proposals[2]], env=env)
        yield measure(bt, given, "plan", "--from-pr", "1", env=env, cwd=bt.home)


def logs(bt, large):
    given = f"a failing build's log of {'1 GB' if large else '1 kB'}"
    size = 10**9 if large else 1000
    line = "gcc -O2 -Wall -Werror -c some/source/file.c -o some/source/file.o"
    path = bt.recipe(postinstallcmds=[f"yes -- {line} | head -c {size}; echo a.c:1:1: error: no; false"])
    yield measure(bt, given, "install", path)
    assert Path(bt("log", "--path").stdout.strip()).stat().st_size > size
    yield measure(bt, given, "log")
    yield measure(bt, given, "report", "show")
    with GitHub(bt.top / "github") as forge:
        Project(forge, bt)
        yield measure(bt, given, "report", "upload", env={"GITHUB_TOKEN": forge.tokens["bob"]})


GROUPS = {group.__name__: group for group in (installs, recipes, pull_requests, logs)}


def rows(group, large):
    with tempfile.TemporaryDirectory() as top:
        return list(group(Sandbox(Path(top)), large))


def main():
    print("| Command | Small | Time | Calls | Large | Time | Calls |\n|---|---|--:|--:|---|--:|--:|")
    for name in sys.argv[1:] or GROUPS:
        for (command, *small), (_, *large) in zip(rows(GROUPS[name], False), rows(GROUPS[name], True), strict=True):
            print(f"| `{command}` | {' | '.join(small + large)} |", flush=True)


if __name__ == "__main__":
    main()
