"""Time and memory at a large size and at a tenth of it, and the cost of handing a plan to Slurm.

Usage: python benchmarks/scale.py, after ./run-tests has set up its programs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.sandbox import Sandbox
from support.slurm import BIN, Cluster

MAKE_FILES = "cd %(installdir)s && for d in $(seq {folders}); do mkdir $d; (cd $d; seq 1000 | xargs touch); done"


def measure(bt, work, *arguments):
    start = time.perf_counter()
    process = bt.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, work
    print(f"| {work} | {time.perf_counter() - start:.2f} s | {usage.ru_maxrss // 1024} MiB |", flush=True)


def wide(bt, count):
    for number in range(count):
        bt.recipe(
            f"p{number}", dependencies=[(f"p{each}", "1.0") for each in {number // 2, number // 3} if each < number]
        )
    return bt.recipe("top", dependencies=[(f"p{number}", "1.0") for number in range(count // 2, count)])


def plan(bt, share):
    measure(bt, f"Plan {4000 // share:,} packages", "plan", wide(bt, 4000 // share - 1))


def chain(bt, share):
    for number in range(depth := 3000 // share):
        path = bt.recipe(f"p{number}", dependencies=[(f"p{number - 1}", "1.0")] if number else [])
    measure(bt, f"Plan a chain {depth:,} deep", "plan", path)


def files(bt, share):
    path = bt.recipe(postinstallcmds=[MAKE_FILES.format(folders=500 // share)])
    for command in ("install", "verify", "uninstall"):
        measure(bt, f"`bt {command}`, {500_000 // share:,} files", command, path)


def submitting(bt):
    path = wide(bt, 199)
    with Cluster() as slurm:
        bt.env |= slurm.env
        slurm("scontrol", "update", "partition=main", "state=down")  # It takes jobs, and starts none.
        start = time.perf_counter()
        bt("install", path, "--job", "--detach")
        ours = time.perf_counter() - start
        script = f"for _ in $(seq 200); do {BIN}/sbatch {next(bt.prefix.glob('runs/jobs/*/job.sh'))}; done"
        start = time.perf_counter()
        subprocess.run(["sh", "-c", script], env=slurm.env, cwd=bt.top, check=True, capture_output=True)
        bare = time.perf_counter() - start
    print(f"\nSubmitting 200 jobs: {ours:.2f} s, sbatch alone {bare:.2f} s: {(ours - bare) * 5:.1f} ms more for each")


def main():
    print("| Work | Time | Peak memory |\n|---|--:|--:|")
    for row, *sizes in [*((row, share) for row in (plan, chain, files) for share in (10, 1)), (submitting,)]:
        with tempfile.TemporaryDirectory() as top:
            row(Sandbox(Path(top)), *sizes)


if __name__ == "__main__":
    main()
