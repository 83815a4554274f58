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


def main():
    top = Path(sys.argv[1])
    paths = [path.relative_to(top) for path in top.glob("*/*/*.eb")]
    with tempfile.TemporaryDirectory() as prefix:
        command = [BT, "plan", "--json", "--ignore-osdeps", f"--prefix={prefix}", *paths]
        packages = json.loads(subprocess.run(command, cwd=top, capture_output=True).stdout)["packages"]
    own, whole = {}, {}
    for package in packages:
        problems = [each for each in package["problems"] if each["kind"] not in OF_THIS_MACHINE]
        module = package["module"]
        own[module] = {re.sub(r"^\S+ |/\S+", "", each["message"].partition("\n")[0]) for each in problems}
        whole[module] = own[module].union(
            *(whole[need] for need in package["dependencies"] + package["builddependencies"])
        )
    for label, obstacles in (("the recipe itself", own), ("its whole closure", whole)):
        free = sum(not each for each in obstacles.values())
        print(f"No obstacle in {label}: {free} of {len(packages)} ({free / len(packages):.1%})")
    for label, obstacles, most in (("Recipes", own, 60), ("Closures", whole, 15)):
        print(f"\n{label} that each obstacle stops:")
        for obstacle, count in Counter(each for found in obstacles.values() for each in found).most_common(most):
            print(f"{count:6} {obstacle}")


if __name__ == "__main__":
    main()
