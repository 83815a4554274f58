"""Fail if a file with tests in it is one that pytest does not collect, so that no test is left out unseen."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SUITES = ("tests", "root_tests", "acceptance")


def uncollected(root):
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.py"]
    files = subprocess.check_output(listed, cwd=root, text=True).splitlines()
    with_tests = {name for name in files if (root / name).exists() and _has_tests(root / name)}
    suites = [suite for suite in SUITES if (root / suite).is_dir()]
    collecting = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", *suites]
    output = subprocess.run(collecting, cwd=root, text=True, capture_output=True).stdout
    return sorted(with_tests - set(re.findall(r"^(\S+\.py)::", output, re.MULTILINE)))


def _has_tests(path):
    return re.search(r"^(def test_|class Test[A-Z]|Test[A-Z]\w* =)", path.read_text(), re.MULTILINE)


if __name__ == "__main__" and (missed := uncollected(ROOT)):
    sys.exit("pytest collects no test from:\n  " + "\n  ".join(missed))
