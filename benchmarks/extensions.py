"""Replay bundles of 1,000 extensions on 64 slots through the real schedule, and compare with the best possible time.

No schedule ends before the longer of the critical path and the work over the slots. The bundles are generated: a few
extensions are needed by many, a few take a hundred times the usual time, and the schedule knows only rough estimates.
"""

import heapq
import random
import sys
import time
from typing import NamedTuple

from buildtool.pipeline.extensions.schedule import Schedule, Task

SLOTS = 64
SEEDS = range(10)
MOST_OVER_THE_BOUND = 0.15


class Shape(NamedTuple):
    name: str
    spread: float
    """The standard deviation of the logarithm of the build times."""
    needs: float
    """The mean number of extensions that one needs."""
    undeclared: float = 0
    """The share of extensions that look for one of the first twenty without declaring it."""


SHAPES = (
    Shape("few needs, even times", spread=0.6, needs=1),
    Shape("path and work alike", spread=0.8, needs=1.5),
    Shape("many needs, some slow", spread=1.2, needs=4),
    Shape("the same, 5% undeclared", spread=1.2, needs=4, undeclared=0.05),
)


class Extension(NamedTuple):
    seconds: float
    estimate: float
    needs: tuple[int, ...]
    uses: tuple[int, ...]
    """Its `needs`, and what it does not declare."""


def generate(shape: Shape, count: int, seed: int) -> list[Extension]:
    chance = random.Random(seed)
    bundle: list[Extension] = []
    candidates: list[int] = []  # Each extension once, and once more for each that needs it.
    for position in range(count):
        wanted = round(chance.expovariate(1 / shape.needs)) if position else 0
        needs = tuple({chance.choice(candidates) for _ in range(wanted)})
        hidden = (chance.randrange(20),) if position > 20 and chance.random() < shape.undeclared else ()
        seconds = chance.lognormvariate(2, shape.spread)
        bundle.append(Extension(seconds, seconds * chance.lognormvariate(0, 0.5), needs, needs + hidden))
        candidates += [position, *needs]
    return bundle


def bound(bundle: list[Extension]) -> float:
    ends: list[float] = []
    for extension in bundle:
        ends.append(extension.seconds + max((ends[each] for each in extension.uses), default=0))
    return max(*ends, sum(each.seconds for each in bundle) / SLOTS)


def replay(bundle: list[Extension]) -> float:
    schedule = Schedule([Task(each.estimate, each.needs) for each in bundle], SLOTS)
    running: list[tuple[float, int]] = []
    now = 0.0
    while not schedule.is_done:
        while len(running) < SLOTS and (start := schedule.next_start()):
            schedule.begin(start)
            heapq.heappush(running, (now + bundle[start.position].seconds, start.position))
        now, position = heapq.heappop(running)
        schedule.finish(position, {str(each) for each in bundle[position].uses}, [str(position)])
        while schedule.turn():
            schedule.advance()
    return now


def main() -> int:
    worst = 0.0
    print(f"{'Over the bound':<28}{'mean':>6}{'worst':>7}")
    for shape in SHAPES:
        bundles = [generate(shape, 1000, seed) for seed in SEEDS]
        over = [replay(bundle) / bound(bundle) - 1 for bundle in bundles]
        print(f"{shape.name:<28}{sum(over) / len(over):>6.1%}{max(over):>7.1%}")
        worst = max(worst, *over)
    for count in (1200, 12_000):
        bundle, began = generate(SHAPES[-1], count, 0), time.process_time()
        replay(bundle)
        print(f"Scheduling {count:,} extensions takes {time.process_time() - began:.2f} s of CPU time.")
    return int(worst > MOST_OVER_THE_BOUND)


if __name__ == "__main__":
    sys.exit(main())
