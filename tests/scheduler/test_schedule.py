from hypothesis import given
from hypothesis import strategies as st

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
