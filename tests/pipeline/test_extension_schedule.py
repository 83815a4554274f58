"""Whatever the timing, the schedule gives the result of building the extensions one by one in the listed order."""

import random
from typing import NamedTuple

import pytest

from buildtool.build.outline import ANYTHING
from buildtool.pipeline.extensions.record import Identities
from buildtool.pipeline.extensions.schedule import Schedule, Task

NAMES = "abcdefghijkl"
CLASHING = 1
"""The product of a build aside that turns out at its turn to be of no use."""


class Model(NamedTuple):
    """An extension. What it makes depends on the last visible provider of each name that it looks for."""

    key: int
    provides: frozenset
    needs: tuple
    looks_for: str
    """It goes on to the next name only if it finds this one."""
    quirk: str


class Made(NamedTuple):
    product: int | None
    looked_for: frozenset
    identity: str = ""


def model(chance, position):
    needs = tuple(chance.sample(range(position), min(position, chance.choice([0, 0, 1, 2]))))
    quirks = ["in place", "finds it needs the prefix", "cannot borrow", "fails", "fails silently without", "sees all"]
    quirks.append("clashes")
    quirk = chance.choice(quirks) if chance.random() < 0.25 else ""
    provides = frozenset({ANYTHING, f"#{position}", *chance.sample(NAMES, chance.choice([0, 1, 1, 2]))})
    return Model(chance.getrandbits(40), provides, needs, "".join(chance.sample(NAMES, chance.randrange(4))), quirk)


def build(bundle, position, visible):
    """`visible` has the product of each extension that the build can see."""
    extension = bundle[position]
    looked_for, found = {f"#{each}" for each in extension.needs}, [visible.get(each) for each in extension.needs]
    for name in extension.looks_for:
        looked_for.add(name)
        if not (providers := [each for each in visible if name in bundle[each].provides]):
            if extension.quirk == "fails silently without":
                return Made(None, frozenset())
            break
        found.append(visible[max(providers)])
    if extension.quirk in ("sees all", "in place", "finds it needs the prefix", "clashes"):
        looked_for.add(ANYTHING)
        found += sorted(visible.items())
    product = None if extension.quirk == "fails" else hash((extension.key, *found))
    return Made(product, frozenset(looked_for))


def one_by_one(bundle):
    prefix = {}
    for position, extension in enumerate(bundle):
        if all(each in prefix for each in extension.needs) and (product := build(bundle, position, prefix).product):
            prefix[position] = product
    return prefix


class Replay:
    """A run in which a random one of the running builds ends next."""

    def __init__(self, bundle, earlier, slots, chance):
        self.bundle, self.earlier, self.slots, self.chance = bundle, earlier, slots, chance
        tasks = []
        for position, each in enumerate(bundle):
            is_reusable = position in earlier and chance.random() < 0.9  # The guess may be wrong either way.
            task = Task(chance.random(), each.needs, in_place=each.quirk == "in place")
            tasks.append(task._replace(is_unchanged=is_reusable, is_reusable=is_reusable))
        self.schedule, self.identities = Schedule(tasks, slots), Identities()
        self.prefix, self.records, self.trees, self.running, self.builds = {}, {}, {}, {}, []

    def run(self):
        while not self.schedule.is_done:
            moves = [self.finish] if self.running else []
            if self.schedule.turn() != "failed" and len(self.running) < self.slots and self.schedule.next_start():
                moves.append(self.start)
            if self.schedule.turn():
                moves.append(self.take_turn)
            self.chance.choice(moves)()
        assert not self.running
        return self

    def start(self):
        start = self.schedule.next_start()
        assert all(each < start.position for each in (*start.borrowed, *self.prefix))
        assert not any(each.way == "in place" for each, _ in self.running.values())
        assert start.way != "in place" or not self.running
        self.schedule.begin(start)
        self.running[start.position] = start, self.prefix | {each: self.trees[each].product for each in start.borrowed}

    def finish(self):
        position = self.chance.choice(list(self.running))
        (start, visible), extension = self.running.pop(position), self.bundle[position]
        if start.way == "aside" and extension.quirk == "finds it needs the prefix":
            return self.schedule.repeat(position, in_place=True)
        if start.borrowed and extension.quirk == "cannot borrow":
            return self.schedule.repeat(position)
        if start.way == "reused":
            made = self.earlier[position]
        else:  # It may or may not notice what has entered the prefix while it ran.
            made = build(self.bundle, position, self.chance.choice([visible, visible | self.prefix]))
            self.builds.append(position)
            if start.way == "aside" and extension.quirk == "clashes":
                made = Made(CLASHING, frozenset())
        if start.way == "in place" and not all(each in self.prefix for each in extension.needs):
            made = made._replace(product=None)
        self.trees[position] = made
        return self.schedule.finish(position, made.looked_for, extension.provides if made.product else None)

    def take_turn(self):
        position = self.schedule.entered
        if self.schedule.turn() == "made":
            made, extension = self.trees[position], self.bundle[position]
            if made.product == CLASHING:
                return self.schedule.refuse(in_place=True)
            identity = self.identities.of_next(str(extension.key), made.looked_for)
            if made.identity not in ("", identity):
                return self.schedule.refuse()
            self.identities.add(identity, extension.provides)
            self.prefix[position], self.records[position] = made.product, made._replace(identity=identity)
        return self.schedule.advance()


@pytest.mark.parametrize("seeds", [range(start, start + 150) for start in range(0, 600, 150)], ids=str)
def test_any_timing_gives_the_result_of_the_listed_order_also_after_an_edit(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        bundle = [model(chance, position) for position in range(chance.randint(1, 30))]
        first = Replay(bundle, {}, chance.randint(1, 8), chance).run()
        assert first.prefix == one_by_one(bundle), seed
        edited = chance.randrange(len(bundle))
        bundle[edited] = model(chance, edited)
        earlier = {position: made for position, made in first.records.items() if position != edited}
        assert Replay(bundle, earlier, chance.randint(1, 8), chance).run().prefix == one_by_one(bundle), seed


def test_extensions_that_declare_all_they_use_are_built_once():
    for seed in range(100):
        chance = random.Random(seed)
        bundle = [model(chance, position)._replace(looks_for="", quirk="") for position in range(30)]
        assert sorted(Replay(bundle, {}, 8, chance).run().builds) == list(range(30))


def test_a_slow_extension_holds_up_only_those_that_need_it():
    schedule = Schedule([Task(1), Task(1), Task(1, needs=(1,)), Task(1, needs=(0,)), Task(1, needs=(2,))], 8)
    started = {}
    while start := schedule.next_start():
        schedule.begin(start)
        started[start.position] = start.borrowed
        if start.position != 0:
            schedule.finish(start.position, (), ())
    assert started == {0: (), 1: (), 2: (1,), 4: (1, 2)}
