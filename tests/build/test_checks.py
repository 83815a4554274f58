"""Named checks, test results by name, and the checks of installed binaries."""

import sys
import xml.etree.ElementTree as ET

import pytest
from support.nvml import pretend_gpus
from support.sandbox import PROGRAMS

GOOGLETEST = PROGRAMS.parent / "usr"
TESTS = """#include <gtest/gtest.h>
#include <unistd.h>
TEST(Sums, Add) { EXPECT_EQ(1 + 1, 2); }
TEST(Sums, Skips) { GTEST_SKIP(); }
TEST(Sums, Wavers) { bool again = !access("seen", F_OK); fclose(fopen("seen", "w")); EXPECT_TRUE(again); }
__attribute__((noinline)) void fill(char *bytes, int count) { for (int i = 0; i <= count; i++) bytes[i] = 1; }
TEST(Heap, Overflows) { char *bytes = new char[8]; fill(bytes, 8); delete[] bytes; }
TEST(Heap, After1) {}
TEST(Heap, After2) {}
TEST(Slow, Sleeps) { sleep(1000); }
"""


def cases(entry):
    return {case["name"]: case["result"] for case in entry["tests"]["cases"]}


def googletest(bt, **options):
    libraries = f"{GOOGLETEST}/lib/*/libgtest_main.a {GOOGLETEST}/lib/*/libgtest.a"
    build = f"&& g++ -g -fsanitize=address -I{GOOGLETEST}/include t.cc {libraries} -o t"
    return bt.package(files={"t.cc": TESTS}, buildopts=build, googletest={"program": "./t", **options})


def test_a_sanitizer_finding_is_quoted_and_costs_no_other_test_its_turn(bt):
    done = bt("install", googletest(bt, filter="Heap.*:Sums.*"), "--dump-test-report=r.md", status=1)
    for text in (done.stderr, (bt.cwd / "r.md").read_text()):
        assert "AddressSanitizer: heap-buffer-overflow" in text
        assert "in fill(char*, int)" in text
    bt("report", "show", "--dump-test-report=r.xml")
    found = {
        case.get("name"): [child.tag for child in case]
        for case in ET.parse(bt.cwd / "r.xml").iterfind("testsuite[2]/testcase")
    }
    assert found == {
        **{name: [] for name in ("Sums.Add", "Heap.After1", "Heap.After2")},
        "Heap.Overflows": ["failure"],
        "Sums.Skips": ["skipped"],
        "Sums.Wavers": ["flakyFailure"],
    }


def test_a_test_that_passes_only_on_retry_is_flaky(bt):
    done = bt("install", googletest(bt, filter="Sums.*"), "--dump-test-report=r.md")
    assert "flaky  Sums.Wavers" in done.stdout
    assert "1 passed, 0 failed, 1 skipped, 1 flaky (googletest)" in (bt.cwd / "r.md").read_text()


def test_googletest_has_a_time_limit(bt):
    assert (
        "did not end within 1 s; left are Slow.Sleeps"
        in bt("install", googletest(bt, filter="Slow.*", seconds=1), status=1).stderr
    )


def test_ctest_results_by_name(bt):
    cmake = """cmake_minimum_required(VERSION 3.17)
        project(x NONE)
        enable_testing()
        add_test(NAME good COMMAND true)
        add_test(NAME bad COMMAND false)
        add_test(NAME wavers COMMAND sh -c "test -e seen || ! touch seen")"""
    path = bt.package(
        files={"CMakeLists.txt": cmake}, easyblock="CMakeMake", runtest=True, testopts="--repeat until-pass:2"
    )
    assert cases(bt.json("install", path, status=1)["entries"][0]) == {
        "good": "passed",
        "bad": "failed",
        "wavers": "flaky",
    }


def test_pytest_results_by_name(bt):
    tests = "import pytest\ndef test_a(): pass\ndef test_b(): assert 0\ndef test_c(): pytest.skip()"
    path = bt.package(files={"test_x.py": tests}, test_cmd=f"{sys.executable} -m pytest -v")
    entry = bt.json("install", path, status=1)["entries"][0]
    assert cases(entry) == {
        "test_x.py::test_a": "passed",
        "test_x.py::test_b": "failed",
        "test_x.py::test_c": "skipped",
    }


def test_a_check_that_needs_a_missing_device_is_skipped_never_passed(bt):
    trials = [
        {"name": "on a GPU", "command": "echo took 12 ms", "needs": {"gpus": 1}, "figure": r"took (\d+)", "unit": "ms"},
        {"name": "long", "command": "true", "on_request": True},
    ]

    def results(*command):
        return [(each["result"], each["detail"]) for each in bt.json(*command)["entries"][0]["outcome"]["trials"]]

    pretend_gpus(bt)
    assert results("install", bt.recipe(trials=trials)) == [("skipped", "it needs 1 GPU, and this node has none")]
    pretend_gpus(bt, ("NVIDIA H100", "9.0"))
    assert results("test", "demo") == [("passed", "12 ms"), ("passed", "")]
    bt.recipe(trials=[{"name": "hangs", "command": "sleep 100", "seconds": 1}])
    assert "did not end within 1 s" in bt("test", "demo", status=1).stderr


@pytest.mark.parametrize(
    ("library", "linking", "fault"),
    [
        ("libgone", "", "bin/hello needs libgone.so, which is not found"),
        ("libgone", "-Wl,-rpath,$PWD", "in its RPATH"),
        ("libcuda", "-Wl,-rpath,/opt/cuda/stubs", "has /opt/cuda/stubs in its RPATH"),
        ("libcuda", "", ""),
    ],
)
def test_installed_binaries_are_checked(bt, library, linking, fault):
    path = bt.package(
        prebuildopts=f"gcc -shared -xc /dev/null -o {library}.so &&",
        buildopts=f'LIBS="-L. -Wl,--no-as-needed -l{library[3:]} {linking}"',
    )
    assert fault in bt("install", path, status=1 if fault else 0).stderr
