"""Time bt beside EasyBuild, and beside no tool at all, in turns, and print a Markdown table.

Usage: benchmarks/run [GROUP...]. It needs iproute2 and autotools-dev.
"""

import pickle
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from bench import BT, UCX, Bench
from resource_use import measure
from support import real_bundles
from support.easybuild import CORPUS
from support.sandbox import OFFLINE

CHAIN = "numactl-2.0.19.eb"
PLANS = {"maeparser-1.3.3-gompi-2025a.eb": (67, 12), "DiffBind-3.20.0-foss-2025a-R-4.5.1.eb": (212, 25)}
"""The packages in each, and the goal with a cache."""
PYTHON = [sys.executable, "-c", "pass"]
PARSING = "import ast, sys; [bool(ast.parse(open(path, 'rb').read())) for path in sys.argv[1:]]"
LOOKING = """import os, pickle, re, sys
folders, names = pickle.load(open(sys.argv[1], 'rb'))
print(len(list(map(os.stat, folders))), *filter(re.compile('hdf5', re.I).search, names))"""
"""The least that a search in Python must do if it is never to be stale."""
LONG_ROUNDS = 2


class Row(NamedTuple):
    work: str
    goal: str
    theirs: tuple
    ours: tuple
    floor: tuple = ()
    unit: str = "s"


def questions(bench):
    for option in ("--version", "--help"):
        yield Row(f"`{option}`", "10x", *bench.in_turns([[*bench.bare_eb, option], [BT, option], PYTHON], 11))
    bt = [*bench.bt, f"--robot-paths={CORPUS}"]
    bench.run([*bt, "-S", "ucx"])
    index = list(map(str, CORPUS.glob("*/*/"))), [path.name for path in CORPUS.glob("*/*/*.eb")]
    (bench.top / "index").write_bytes(pickle.dumps(index))
    commands = [*bench.eb, "-S", "hdf5"], [*bt, "-S", "hdf5"], [sys.executable, "-c", LOOKING, bench.top / "index"]
    yield Row("Search 11,896 recipes", "8x", *bench.in_turns(commands, 11))
    for recipe, (count, goal) in PLANS.items():
        commands = [*bench.eb, "-Dr", recipe], [*bt, "plan", recipe]
        cold = bench.in_turns(commands, 3, lambda: bench.remove("cache/buildtool/answers"), statuses=(0, 2))
        yield Row(f"Plan {count} packages, no cache", "8x", *cold)
        yield Row(f"Plan {count} packages", f"{goal}x", *bench.in_turns(commands, 5, statuses=(0, 2)))


def corpus(bench):
    """To list what is installed, EasyBuild evaluates every recipe. The floor parses them, on one core."""
    paths = [path.relative_to(CORPUS) for path in CORPUS.glob("*/*/*.eb")]
    commands = [*bench.eb, "--list-installed-software"], [*bench.bt, "show", "--json", *paths]
    parsing = [sys.executable, "-Wignore", "-c", PARSING, *paths]
    bench.run(parsing, cwd=CORPUS)  # So that none of the three reads them from the disk.
    yield Row("Evaluate 11,896 recipes", "25x", *bench.in_turns([*commands, parsing], LONG_ROUNDS, cwd=CORPUS))


def _cold(bench, recipes):
    bench.fetch(*recipes)
    commands = [*bench.building_eb, *recipes], [*bench.bt, "install", *recipes], bench.without_a_tool(recipes)
    return commands, bench.in_turns(commands, LONG_ROUNDS, lambda: bench.remove("eb", "bt"))


def libraries(bench):
    commands, times = _cold(bench, bench.libraries())
    yield Row("Cold build, eight libraries", "2.2x", *times)
    bench.run(commands[1])
    yield Row("Install with nothing to do", "8x", *bench.in_turns([*commands[:2], PYTHON], 11))


def chain(bench):
    yield Row("Cold build, M4 to numactl", "2x", *_cold(bench, [CHAIN])[1])


def ucx(bench):
    (_, install, _), (theirs, ours, floor) = _cold(bench, [UCX])
    yield Row("Cold build, UCX", "no tool + 3%", theirs, ours, floor)
    bench.run([*bench.bt, "cache", "push", cache := f"--binary-cache={bench.top / 'binaries'}"])
    (restores,) = bench.in_turns([[*install, cache]], 3 * LONG_ROUNDS, lambda: bench.remove("bt"))
    yield Row("UCX from the binary cache", "100x", theirs * 3, restores)

    def edit():
        with open(bench.recipes / UCX, "a") as recipe:
            recipe.write(f"modextravars = {{'EDITED': '{time.time()}'}}\n")

    bench.remove("bt")
    commands = [*install, "--use-ccache"], bench.without_a_tool([UCX], "CC='ccache gcc' CXX='ccache g++'")
    ours, floor = bench.in_turns(commands, 1 + LONG_ROUNDS, edit)  # The first fills the cache.
    yield Row("UCX after an edit, with ccache", "no tool + 15%", theirs, ours[1:], floor[1:])


def confined(bench):
    """The sandbox's goal, without the wait for EasyBuild."""
    bench.fetch(UCX)
    commands = [*bench.bt, "install", UCX], bench.without_a_tool([UCX])
    times = bench.in_turns(commands, LONG_ROUNDS, lambda: bench.remove("bt"))
    yield Row("Cold build, UCX, beside bare make only", "no tool + 3%", (), *times)


def memory(bench):
    command = "mkdir %(installdir)s/lib && touch %(installdir)s/lib/a && yes -- gcc -O2 -c some/file.c | head -c 300M"
    recipe = bench.recipe("noise", "1", easyblock="Bundle", postinstallcmds=[command])
    peaks = [[bench.megabytes([*each, recipe])] for each in (bench.building_eb, [*bench.bt, "install"])]
    assert (bench.top / "bt/software/noise/1/.bt/build.log").stat().st_size > 300e6
    yield Row("Memory with 300 MB of output", "100 MB", *peaks, unit="MB")


def wheels(bench):
    """The floor is pip, with the same files and the same Python."""
    for name, kinds in (("Ray", ".whl"), ("Spark", ".tar.gz")):
        files = [path for path in bench.fetch(name) if path.name.endswith(kinds)]
        bench.run([*bench.bt, "install", "--only-deps", name])
        python = next(bench.top.glob("bt/software/Python/*/bin/python"))
        pip = [python, "-m", "pip", "install", "--isolated", "--no-index", "--no-deps", "--no-build-isolation"]
        pip += ["--no-cache-dir", f"--prefix={bench.top / 'pip'}", *files]
        commands = [*bench.bt, "install", name], pip
        times = bench.in_turns(commands, LONG_ROUNDS, lambda name=name: bench.remove("pip", f"bt/software/{name}"))
        yield Row(f"Install {name} from fetched sources", "no tool", (), *times)


def _bundle_rows(bench, recipe, work, goal, busy_goal="", eb_options=()):
    """One run of each tool, since a run takes minutes."""
    path = f"{real_bundles.programs(bench.top / 'languages')}:{bench.env['PATH']}"
    env = bench.env | {"PATH": path, "EASYBUILD_SOURCEPATH": str(real_bundles.DOWNLOADS)}
    theirs = measure([*bench.building_eb, *eb_options, recipe], bench.recipes, env)
    ours = measure([*OFFLINE, *bench.bt, "install", recipe], bench.recipes, env)
    yield Row(work, goal, [theirs.seconds], [ours.seconds])
    if busy_goal:
        yield Row(f"{work}: cores busy", busy_goal, [theirs.percent_busy], [ours.percent_busy], unit="%")
    yield Row(f"{work}: the tool's own memory", "150 MB", [theirs.megabytes], [ours.megabytes], unit="MB")


def python_bundle(bench):
    yield from _bundle_rows(bench, real_bundles.python_bundle(bench.recipes), "30 Python packages", "5x")
    recipe = real_bundles.python_bundle(bench.recipes, changed=True)
    yield from _bundle_rows(bench, recipe, "30 Python packages, one changed", "15x", eb_options=["--rebuild"])


def r_bundle(bench):
    yield from _bundle_rows(bench, real_bundles.r_bundle(bench.recipes), "60 R packages", "2x", "90 %")


def perl_bundle(bench):
    yield from _bundle_rows(bench, real_bundles.perl_bundle(bench.recipes), "100 Perl modules", "2x", "90 %")


GROUPS = {
    group.__name__: group
    for group in (
        *(questions, corpus, libraries, chain, ucx, confined, memory, wheels),
        *(python_bundle, r_bundle, perl_bundle),
    )
}


def cells(row):
    yield row.work
    yield from (
        f"{float(f'{statistics.median(each):.3g}'):g} {row.unit}" if each else ""
        for each in (row.theirs, row.floor, row.ours)
    )
    ratios = [one / other for one, other in zip(row.theirs, row.ours, strict=False) if row.unit != "%"]
    yield f"{statistics.median(ratios):.3g}x" if ratios else ""
    yield f"{min(ratios):.3g} to {max(ratios):.3g}" if len(ratios) > 1 else ""
    yield str(len(row.ours))
    yield row.goal


def main():
    print("| Work | EasyBuild | No tool | bt | Ratio | Its range | Runs | Goal |\n|---|--:|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as top:
        bench = Bench(Path(top))
        for name in sys.argv[1:] or GROUPS:
            for row in GROUPS[name](bench):
                print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
