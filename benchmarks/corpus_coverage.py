"""How many of a collection's recipes bt can build, and which easyblocks would add most.

Usage: python benchmarks/corpus_coverage.py EASYCONFIGS_FOLDER
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

BT = Path(sys.executable).with_name("bt")
OF_THIS_MACHINE = ("tool", "os-package", "eula", "needs")
OTHER = "an obstacle that no easyblock removes"


def obstacle(problem):
    return re.search(r"no easyblock (\w+)", problem["message"])[1] if problem["kind"] == "easyblock" else OTHER


def best_next(closures, room):
    """The easyblocks that free most closures for each one added. Some, as NumPy's and SciPy's, do so only together."""
    counts = Counter(each for each in closures if each and OTHER not in each)

    def gain(group):
        return sum(count for lacking, count in counts.items() if lacking <= group) / len(group)

    return max(sorted((each for each in counts if len(each) <= room), key=sorted), key=gain)


def main():
    top = Path(sys.argv[1])
    paths = [path.relative_to(top) for path in top.glob("*/*/*.eb")]
    with tempfile.TemporaryDirectory() as prefix:
        command = [BT, "plan", "--json", "--ignore-osdeps", f"--prefix={prefix}", *paths]
        packages = json.loads(subprocess.run(command, cwd=top, capture_output=True).stdout)["packages"]
    own, whole = {}, {}
    for package in packages:
        module, needs = package["module"], package["dependencies"] + package["builddependencies"]
        own[module] = frozenset(obstacle(each) for each in package["problems"] if each["kind"] not in OF_THIS_MACHINE)
        whole[module] = own[module].union(*(whole[need] for need in needs))

    def share(obstacles):
        free = sum(not each for each in obstacles)
        return f"{free} of {len(packages)} ({free / len(packages):.1%})"

    print(f"No obstacle in the recipe itself: {share(own.values())}")
    print(f"No obstacle in its whole closure: {share(closures := whole.values())}")
    room = 10
    while room:
        room -= len(group := best_next(closures, room))
        closures = [each - group for each in closures]
        print(f"  with {', '.join(sorted(group))}: {share(closures)}")


if __name__ == "__main__":
    main()
