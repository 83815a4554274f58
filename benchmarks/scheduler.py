"""Replay recorded step times through `bt install` on many slots, and compare with what no scheduler could beat.

Usage: python benchmarks/scheduler.py, after ./run-tests has set up its programs.

The steps sleep, and the compiles are a real make's jobs in the run's pool. step_times.json has, for packages of
acceptance/toolchain that shared two cores, the seconds of the steps before the build, of the build, and of those after.
"""

import itertools
import json
import math
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.easybuild import CORPUS
from support.sandbox import Sandbox

RECORDED = json.loads(Path(__file__).with_name("step_times.json").read_text())
RECORDED_CORES = 2
SPEED = 60
JOB_SECONDS = 0.5
CLOSURES = ("foss-2025a.eb", "DiffBind-3.20.0-foss-2025a-R-4.5.1.eb")


def replay(bt, recipe, slots):
    """The packages of a real closure take the recorded times in turn."""
    packages = bt.json("plan", recipe, f"--robot-paths={CORPUS}", status=None)["packages"]
    (bt.top / "Makefile").write_text(f"all: $(shell seq $(JOBS)) ; @:\nMakefile: ;\n%: ; @sleep {JOB_SECONDS}\n")
    names, path, work = {each["module"]: f"p{number}" for number, each in enumerate(packages)}, {}, 0
    for package, times in zip(packages, itertools.cycle(RECORDED.values()), strict=False):
        before, build, after = (each / SPEED for each in times)
        jobs, needs = (
            round(build * RECORDED_CORES / JOB_SECONDS),
            package["dependencies"] + package["builddependencies"],
        )
        work += before + jobs * JOB_SECONDS + after
        alone = before + math.ceil(jobs / slots) * JOB_SECONDS + after
        path[package["module"]] = alone + max(map(path.get, needs), default=0)
        top = bt.recipe(
            names[package["module"]],
            easyblock="ConfigureMake",
            builddependencies=[(names[each], "1.0") for each in needs],
            configure_cmd=f"sleep {before} #",
            build_cmd=f"make -rf {bt.top}/Makefile all JOBS={jobs}",
            install_cmd=f"sleep {after}",
            skipsteps=["sanitycheck"],
        )
    start = time.perf_counter()
    bt("install", top, f"--parallel={slots}")
    return len(packages), max(path.values()), work / slots, time.perf_counter() - start


def main():
    print("| Packages | Slots | Critical path | Work over slots | bt | Over the longer |\n|--:|--:|--:|--:|--:|--:|")
    for recipe, slots in itertools.product(CLOSURES, (64, 256)):
        with tempfile.TemporaryDirectory() as top:
            count, *bounds, seconds = replay(Sandbox(Path(top)), recipe, slots)
        times = " | ".join(f"{each:.1f} s" for each in (*bounds, seconds))
        print(f"| {count} | {slots} | {times} | {seconds / max(bounds) - 1:.0%} |", flush=True)


if __name__ == "__main__":
    main()
