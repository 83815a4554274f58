import itertools

import pytest
from support.sandbox import gate, let_through, reached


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
