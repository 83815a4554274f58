"""The time of `plan --from-pr` on a repository that holds the public recipes, at a stand-in for GitHub on loopback.

Usage: python benchmarks/from_pr.py, after ./run-tests has set up its programs. The repository has been fetched once,
and the stand-in's own time counts.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.easybuild import CORPUS, public
from support.github import GitHub
from support.project import TOP, Project, git
from support.sandbox import Sandbox

RUNS = 7


def with_public_recipes(forge, bt):
    project = Project(forge, bt)
    shutil.copytree(CORPUS, project.work / TOP, dirs_exist_ok=True)
    git(project.work, "config", "http.postBuffer", "1g")  # The stand-in takes no chunked request.
    project.push({})
    return project


def edited(name):
    path = public(name)
    return {f"{TOP}/{path.relative_to(CORPUS)}": f"{path.read_text()}# Edited.\n"}


def pull_requests(bt):
    """What each holds, and its files."""
    yield "One recipe that needs 66 others", edited("maeparser-1.3.3-gompi-2025a.eb")
    yield "One recipe that needs 211 others", edited("DiffBind-3.20.0-foss-2025a-R-4.5.1.eb")
    new = (bt.recipe(f"new{number}", dependencies=[("base", "1.0")], folder=bt.top) for number in range(100))
    yield "100 small recipes", {f"{TOP}/n/{path.name.partition('-')[0]}/{path.name}": path.read_text() for path in new}


def seconds(project, number):
    start = time.perf_counter()
    plan = project.bob("plan", "--json", "--from-pr", number, status=None).stdout
    assert '"packages"' in plan
    return time.perf_counter() - start


def main():
    print("| Pull request | `plan --from-pr` | Its range | Runs | Goal |\n|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as top, GitHub(Path(top, "github")) as forge:
        project = with_public_recipes(forge, bt := Sandbox(Path(top)))
        for place, (work, files) in enumerate(pull_requests(bt)):
            project.push(files, branch := f"branch-{place}")
            number = project.api("pulls", "POST", title=work, body="", head=branch, base="develop")["number"]
            times = [seconds(project, number) for _ in range(1 + RUNS)][1:]
            median = statistics.median(times)
            print(f"| {work} | {median:.2f} s | {min(times):.2f} to {max(times):.2f} | {RUNS} | 0.5 s |", flush=True)


if __name__ == "__main__":
    main()
