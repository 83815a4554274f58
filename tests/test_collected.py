import runpy

from support.project import git
from support.sandbox import ROOT, write_files


def test_a_file_that_pytest_passes_over_is_named(tmp_path):
    test = "def " + "test_it():\n    assert True\n"
    write_files(tmp_path, dict.fromkeys(("tests/test_a.py", "tests/build/test_b.py", "tests/c.py"), test))
    git(tmp_path, "init")
    uncollected = runpy.run_path(ROOT / "tools/collected.py")["uncollected"]
    assert uncollected(tmp_path) == ["tests/build/test_b.py", "tests/c.py"]
