import itertools
import shutil
from functools import partial

import pytest
from support.sandbox import gate, let_through, reached, write_files


def busy(bt, name, jobs=6, **parameters):
    """A package with jobs that note when they start and end."""
    job = f"\techo {name} 1 >> {bt.top}/jobs; sleep 0.3; echo {name} -1 >> {bt.top}/jobs\n"
    makefile = f"JOBS := $(shell seq {jobs})\nall: $(JOBS)\n$(JOBS):\n{job}install:\n"
    return bt.package(name, files={"Makefile": makefile}, skipsteps=["sanitycheck"], **parameters)


def most_at_once(bt, only=""):
    notes = map(str.split, (bt.top / "jobs").read_text().splitlines())
    return max(itertools.accumulate(int(change) for name, change in notes if only in ("", name)))


@pytest.mark.parametrize("packages", [1, 4])
def test_all_packages_share_one_pool_of_slots(bt, packages):
    bt("install", *(busy(bt, f"p{number}") for number in range(packages)), "--parallel=3")
    assert most_at_once(bt) == 3


def test_the_package_that_others_wait_for_gets_the_slots_first(bt):
    busy(bt, "urgent", 40, preconfigopts=f"until test -e {bt.top}/jobs; do sleep 0.02; done; ")
    bt("install", busy(bt, "leaf", 80), bt.recipe("top", dependencies=[("urgent", "1.0")]), "--parallel=8")
    assert most_at_once(bt, "urgent") >= 6
    assert most_at_once(bt) == 8


def test_maxparallel_bounds_a_package(bt):
    bt("install", busy(bt, "p", maxparallel=2), "--parallel=5")
    assert most_at_once(bt) == 2


def test_an_explicit_job_count_comes_out_of_the_pool(bt):
    bt("install", *(busy(bt, name, buildopts="-j %(parallel)s") for name in "pq"), "--parallel=4")
    assert most_at_once(bt) == 4


def test_slots_that_a_killed_make_took_come_back(bt):
    bt.package(
        "killed",
        files={"Makefile": "all: 1 2 3\n1 2 3:\n\tsleep 0.3; kill -9 $$PPID\ninstall:\n"},
        buildopts="|| true",
        skipsteps=["sanitycheck"],
    )
    bt("install", busy(bt, "next", dependencies=[("killed", "1.0")]), "--parallel=3")
    assert most_at_once(bt) == 3


def test_independent_packages_build_side_by_side(bt):
    process = bt.start("install", *(bt.recipe(name, postinstallcmds=[gate(bt.top / name)]) for name in "ab"))
    assert reached(bt.top / "a") != reached(bt.top / "b")
    for name in "ab":
        let_through(bt.top / name)
    assert process.wait() == 0


@pytest.mark.parametrize(("options", "other"), [((), "skipped"), (("--keep-going",), "built")])
def test_after_a_failure(bt, options, other):
    bt.recipe("bad", postinstallcmds=["false"])
    paths = bt.recipe("user", dependencies=[("bad", "1.0")]), bt.recipe("other")
    results = bt.results("install", *paths, "--parallel=1", *options, status=1)
    assert results == {"bad/1.0": "failed", "user/1.0": "skipped", "other/1.0": other}


NINJA_PROJECT = """cmake_minimum_required(VERSION 3.20)
project(p NONE)
foreach(number RANGE 1 {jobs})
  add_custom_target(job${{number}} ALL COMMAND sh ${{CMAKE_SOURCE_DIR}}/job ${{number}})
endforeach()
install(FILES job DESTINATION share)
"""


def job_script(bt, name, more=""):
    return f"echo {name} 1 >> {bt.top}/jobs\n{more}\nsleep 0.2; echo {name} -1 >> {bt.top}/jobs\n"


def busy_ninja(bt, name, jobs=12, more="", **parameters):
    bt.with_tools()
    files = {"CMakeLists.txt": NINJA_PROJECT.format(jobs=jobs), "job": job_script(bt, name, more)}
    return bt.package(name, files=files, easyblock="CMakeNinja", skipsteps=["sanitycheck"], **parameters)


def busy_cargo(bt, name, jobs=8, more="", **parameters):
    """A program whose every call of the compiler is a job."""
    bt.with_tools()
    files = {f"src/bin/b{number}.rs": "fn main() {}\n" for number in range(jobs)}
    files["Cargo.toml"] = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    files["job"] = job_script(bt, name, more)
    # Cargo also asks the compiler questions. Of a job, the real compiler would add only time.
    files["wrapper"] = '#!/bin/sh\ncase "$*" in *src/bin/*) exec sh "${0%/*}/job";; esac\nexec "$@"\n'
    given = {"prebuildopts": "RUSTC_WRAPPER=$PWD/wrapper", "enable_tests": False, **parameters}
    return bt.package(name, files=files, easyblock="Cargo", skipsteps=["install", "sanitycheck"], **given)


@pytest.mark.parametrize("busy_tool", [busy_ninja, busy_cargo, partial(busy, maxparallel=4)])
def test_a_long_command_takes_up_slots_that_are_freed_after_its_start(bt, busy_tool):
    jobs_have_begun = f"until test -e {bt.top}/jobs; do sleep 0.02; done"
    others = [bt.recipe(f"other{number}", postinstallcmds=[jobs_have_begun]) for number in range(4)]
    bt("install", busy_tool(bt, "long", 40), *others, "--parallel=5")
    assert most_at_once(bt) == (5 if busy_tool in (busy_ninja, busy_cargo) else 4)


def test_ninja_cargo_and_make_together_never_exceed_the_pool(bt):
    recipes = busy_ninja(bt, "n1", 24), busy_ninja(bt, "n2", 24), busy_cargo(bt, "c", 16), busy(bt, "m", 16)
    bt("install", *recipes, "--parallel=6")
    assert most_at_once(bt) == 6


@pytest.mark.parametrize("busy_tool", [busy_ninja, busy_cargo])
@pytest.mark.parametrize("most", [1, 2])
def test_maxparallel_bounds_ninja_and_cargo(bt, busy_tool, most):
    bt("install", busy_tool(bt, "p", 4, maxparallel=most), "--parallel=5")
    assert most_at_once(bt) == most


def test_ninja_gives_slots_up_to_a_more_urgent_make(bt):
    busy(bt, "urgent", 60, preconfigopts=f"until test -e {bt.top}/jobs; do sleep 0.02; done; ")
    top = bt.recipe("top", dependencies=[("urgent", "1.0")])
    bt("install", busy_ninja(bt, "leaf", 60), top, "--parallel=8")
    notes = [line.split() for line in (bt.top / "jobs").read_text().splitlines()]
    while_ninja_ran = notes[: max(place for place, note in enumerate(notes) if note == ["leaf", "1"])]
    assert max(itertools.accumulate(int(change) for name, change in while_ninja_ran if name == "urgent")) >= 6
    assert most_at_once(bt) == 8


def test_slots_that_an_urgent_ninja_leaves_unused_go_to_others(bt):
    busy_ninja(bt, "urgent", 1, more=f"until test -e {bt.top}/done; do sleep 0.02; done")
    waiting = f"until test -e {bt.top}/jobs; do sleep 0.02; done; "
    leaf = busy(bt, "leaf", 50, preconfigopts=waiting, postinstallcmds=[f"touch {bt.top}/done"])
    bt("install", leaf, bt.recipe("top", dependencies=[("urgent", "1.0")]), "--parallel=8")
    assert most_at_once(bt, "leaf") >= 6


def test_a_make_that_ninja_starts_is_not_put_off_by_the_fifo(bt):
    make = f"printf 'all:\\n\\ttouch {bt.top}/made\\n' | make -f -"
    bt("install", busy_ninja(bt, "p", 1, more=make))
    assert (bt.top / "made").exists()
    assert "Jobserver mode detected" in bt("log", "p").stdout


def test_an_older_ninja_gets_a_fixed_number(bt):
    recipe = busy_ninja(bt, "p")
    real = shutil.which("ninja", path=bt.env["PATH"])
    older = f'#!/bin/sh\n[ "$1" != --version ] || exec echo 1.12.1\nMAKEFLAGS= exec {real} "$@"\n'
    write_files(bt.top / "older", {"ninja": older})
    (bt.top / "older/ninja").chmod(0o755)
    bt("install", recipe, "--parallel=6", env={"PATH": f"{bt.top}/older:{bt.env['PATH']}"})
    assert most_at_once(bt) == 6
    assert "Jobserver mode detected" not in bt("log", "p").stdout
