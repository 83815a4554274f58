"""The pool, with stand-ins for make on its real pipes and a clock that the test moves."""

import contextlib
import os
import select

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildtool.process.events import Wanting
from buildtool.scheduler.pool import GLANCE_SECONDS, Pool


class Make:
    def __init__(self, pool, name, urgency):
        pool.connect(name, urgency)
        pool.note(name, Wanting(for_make=True), 0)
        self.supply, self.returns = pool.jobserver(name).descriptors
        os.set_blocking(self.supply, False)
        self.jobs = 0

    def work(self, wanted):
        """Its jobs end, or else it starts as many as it wants and can."""
        if self.jobs > wanted:
            os.write(self.returns, b"+" * (self.jobs - wanted))
            self.jobs = wanted
        with contextlib.suppress(BlockingIOError):
            self.jobs += len(os.read(self.supply, wanted - self.jobs))


@given(st.integers(0, 70), st.lists(st.lists(st.integers(0, 40), min_size=4, max_size=4), min_size=1, max_size=4))
def test_no_slot_is_lent_twice_or_lies_unused_while_a_make_wants_it(spare, phases):
    with running(spare, 4) as (_, makes, settle):
        for wants in phases:
            settle(wants)
            assert sum(make.jobs for make in makes) == min(spare, sum(wants))


@given(st.integers(1, 70), st.integers(0, 40))
def test_slots_that_come_back_go_to_the_most_urgent_make_that_wants_them(spare, wanted):
    with running(spare, 3) as (_, makes, settle):
        settle([0, 0, spare])
        for turn in range(spare):
            makes[2].work(max(0, makes[2].jobs - 1))
            settle([0, wanted, spare], seconds=0.2 if not turn else 3 * GLANCE_SECONDS)
        assert makes[1].jobs >= min(wanted, spare - 1)


def test_what_a_build_never_gave_back_is_free_when_it_ends_while_others_go_on():
    with running(6, 2) as (pool, makes, settle):
        settle([6, 0])
        pool.disconnect("0")
        pool.collect(1)
        pool.lend(1)
        makes[1].work(99)
        assert makes[1].jobs == 7


@pytest.mark.parametrize(("busy", "seconds", "answer"), [(0, 0, b"+++."), (3, 0, b"+++."), (5, 9, b""), (5, 11, b"+.")])
def test_a_fixed_share_is_an_even_part_and_waits_a_while_for_that(busy, seconds, answer):
    with running(6, 2) as (pool, makes, settle):
        settle([busy, 0])
        pool.note("1", Wanting(share=6), 1)
        pool.collect(1 + seconds)
        pool.lend(1 + seconds)
        assert (os.read(makes[1].supply, 99) if select.select([makes[1].supply], [], [], 0)[0] else b"") == answer


@contextlib.contextmanager
def running(spare, count):
    """The first make is the most urgent."""
    pool, glances = Pool(spare + count), [0]
    makes = [Make(pool, str(number), -number) for number in range(count)]

    def settle(wants, seconds=0.5):
        for _ in range(round(seconds / GLANCE_SECONDS)):
            glances[0] += 1
            pool.collect(now := glances[0] * GLANCE_SECONDS * 1.01)
            pool.lend(now)
            for make, wanted in zip(makes, wants, strict=True):
                make.work(wanted)
            assert sum(make.jobs for make in makes) <= spare

    try:
        yield pool, makes, settle
    finally:
        pool.close()
        for make in makes:
            os.close(make.supply)
            os.close(make.returns)
