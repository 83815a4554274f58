"""What the sandbox costs for each package, beside the same run with --disable-sandbox.

Usage: python benchmarks/sandbox_cost.py, after ./run-tests has set up its programs.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.github import GitHub
from support.kernels import kernel_with
from support.project import Project
from support.sandbox import Sandbox

PACKAGES = 40
RUNS = 5


def chain(bt):
    """Packages that each run one command, and need the one before."""
    for number in range(PACKAGES):
        below = [(f"p{number - 1}", "1.0")] if number else []
        yield bt.recipe(f"p{number}", dependencies=below, postinstallcmds=["touch %(installdir)s/file"])


def milliseconds_each(bt, run, *arguments, **options):
    shutil.rmtree(bt.prefix)
    start = time.perf_counter()
    said = run(*arguments, **options).stdout
    assert f"{PACKAGES} built" in said, said
    return (time.perf_counter() - start) * 1000 / PACKAGES


def row(name, bt, run, *arguments, **options):
    rounds = [
        [milliseconds_each(bt, run, *arguments, *more, **options) for more in (["--disable-sandbox"], [])]
        for _ in range(RUNS)
    ]
    without, within = map(statistics.median, zip(*rounds, strict=True))
    print(f"| {name} | {without:.0f} ms | {within:.0f} ms | {within - without:.0f} ms |", flush=True)


def main():
    print("| Sandbox | `--disable-sandbox` | Confined | Cost |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as top, GitHub(Path(top, "github")) as forge:
        bt = Sandbox(Path(top))
        bt.env["BT_SANDBOX_ALLOW"] = None
        *others, last = chain(bt)
        for name, kernel in (("namespaces", "both"), ("landlock", "landlock"), ("unconfined", "neither")):
            row(name, bt, bt, "install", last, through=kernel_with(kernel, bt.top))
        project = Project(forge, bt)
        row("isolated", bt, project.bob, project.offer(last, *others))


if __name__ == "__main__":
    main()
