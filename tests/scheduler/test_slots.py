import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sandbox import gate, let_through, reached

from buildtool.scheduler.schedule import Schedule


@st.composite
def graphs(draw):
    names = [f"p{number}" for number in range(draw(st.integers(1, 8)))]
    needs = {name: draw(st.sets(st.sampled_from(names[:n]))) if n else set() for n, name in enumerate(names)}
    return needs, {name: draw(st.integers(1, 50)) for name in names}, draw(st.sets(st.sampled_from(names), max_size=2))


@given(graphs(), st.randoms(use_true_random=False))
def test_the_longest_path_starts_first_and_a_failure_stops_only_its_dependents(graph, random):
    needs, seconds, failing = graph

    def path(name):
        return seconds[name] + max((path(each) for each in needs if name in needs[each]), default=0)

    def doomed(name):
        return any(need in failing or doomed(need) for need in needs[name])

    schedule, unoffered = Schedule(needs, seconds), list(needs)
    started, running, succeeded, stopped = [], [], set(), []
    while unoffered or running or schedule.ready:
        move = random.choice([each for each, possible in enumerate((unoffered, schedule.ready, running)) if possible])
        if move == 0:
            schedule.offer(unoffered.pop(random.randrange(len(unoffered))))
        elif move == 1:
            startable = [each for each in needs if needs[each] <= succeeded and each not in (*started, *unoffered)]
            name = schedule.take()
            assert name in startable
            assert path(name) == max(map(path, startable))
            started.append(name)
            running.append(name)
        elif (name := running.pop(random.randrange(len(running)))) in failing:
            stopped += schedule.fail(name)
        else:
            succeeded.add(name)
            schedule.succeed(name)
    assert sorted(stopped) == sorted(filter(doomed, needs))
    assert sorted(started + stopped) == sorted(needs)


def busy(bt, name, **parameters):
    """A package with six jobs that note when they start and end."""
    job = f"\techo 1 >> {bt.top}/jobs; sleep 0.3; echo -1 >> {bt.top}/jobs\n"
    makefile = f"all: 1 2 3 4 5 6\n1 2 3 4 5 6:\n{job}install:\n"
    return bt.package(name, files={"Makefile": makefile}, skipsteps=["sanitycheck"], **parameters)


def most_at_once(bt):
    return max(itertools.accumulate(map(int, (bt.top / "jobs").read_text().split())))


@pytest.mark.parametrize("packages", [1, 4])
def test_all_packages_share_one_pool_of_slots(bt, packages):
    bt("install", *(busy(bt, f"p{number}") for number in range(packages)), "--parallel=3")
    assert most_at_once(bt) == 3


def test_the_package_that_others_wait_for_gets_the_slots_first(bt):
    def counting(name, jobs, **parameters):
        job = f"\techo {name} 1 >> {bt.top}/jobs; sleep 0.2; echo {name} -1 >> {bt.top}/jobs\n"
        makefile = f"JOBS := $(shell seq {jobs})\nall: $(JOBS)\n$(JOBS):\n{job}install:\n"
        return bt.package(name, files={"Makefile": makefile}, skipsteps=["sanitycheck"], **parameters)

    counting("urgent", 48, preconfigopts=f"until test -e {bt.top}/jobs; do sleep 0.02; done; ")
    bt("install", counting("leaf", 120), bt.recipe("top", dependencies=[("urgent", "1.0")]), "--parallel=8")
    lines = [line.split() for line in (bt.top / "jobs").read_text().splitlines()]
    assert max(itertools.accumulate(int(change) for name, change in lines if name == "urgent")) >= 6
    assert max(itertools.accumulate(int(change) for _, change in lines)) == 8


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
