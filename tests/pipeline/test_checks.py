"""Named checks, test results by name, and the checks of installed binaries."""

import subprocess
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
        ("libgone", "-Wl,-rpath,$PWD", "bin/hello needs libgone.so, which is not found"),
        ("libcuda", "-Wl,-rpath,/opt/cuda/stubs", ""),
        ("libcuda", "", ""),
    ],
)
def test_installed_binaries_are_checked(bt, library, linking, fault):
    path = bt.package(
        prebuildopts=f"gcc -shared -xc /dev/null -o {library}.so &&",
        buildopts=f'LIBS="-L. -Wl,--no-as-needed -l{library[3:]} {linking}"',
    )
    assert fault in bt("install", path, status=1 if fault else 0).stderr


def host_library(bt, functions, versions=""):
    """The same soname each time, as on two nodes with different updates."""
    (bt.top / "versions").write_text(versions or "{ global: *; };")
    code = "".join(f"int {name}(void) {{ return 0; }}" for name in functions)
    command = f"gcc -shared -fPIC -Wl,-soname,libh.so,--version-script={bt.top}/versions -xc - -o {bt.top}/libh.so"
    subprocess.run(command.split(), input=code, text=True, check=True)


def compiled(bt, *commands, **parameters):
    """`$H` links to the host's library."""
    files = {"main.c": "int g(void); int main() { return g(); }", "own.c": "int g(void); int own() { return g(); }"}
    files["indirect.c"] = "int own(void); int main() { return own(); }"
    setup = f"P=%(installdir)s H='-L{bt.top} -Wl,-rpath,{bt.top} -lh'; mkdir -p $P/bin $P/lib"
    return bt.package(files=files, postinstallcmds=[" && ".join([setup, *commands])], **parameters)


PROGRAM = "gcc main.c -o $P/bin/app $H"
LIBRARY = "gcc -shared -fPIC own.c -o $P/lib/libown.so $H"
TWO_VERSIONS = "H_1 { global: f; }; H_2 { global: g; };"


@pytest.mark.parametrize(
    ("commands", "before", "after", "fault"),
    [
        ([PROGRAM], "", "", "bin/app needs the symbol g"),
        ([LIBRARY, "gcc indirect.c -o $P/bin/app -L$P/lib -lown"], "", "", "bin/app needs the symbol g"),
        ([PROGRAM], TWO_VERSIONS, "H_1 { global: f; };", "bin/app needs the version H_2"),
        ([LIBRARY], TWO_VERSIONS, "H_1 { global: f; };", "lib/libown.so needs the version H_2"),
        ([LIBRARY], "H_1 { global: *; };", "H_1 { global: *; };", "lib/libown.so needs the symbol g"),
    ],
)
def test_a_symbol_that_the_hosts_library_has_lost_is_found(bt, commands, before, after, fault):
    host_library(bt, "fg", before)
    bt("install", compiled(bt, *commands))
    host_library(bt, "f", after)
    assert fault in bt("test", "hello", status=1).stderr


def test_a_cached_build_that_lacks_a_symbol_here_is_built_anew(bt):
    host_library(bt, "fg")
    path = compiled(bt, f"{{ {PROGRAM} || gcc main.c -Dg=f -o $P/bin/app $H; }}")
    bt("install", path)
    bt("cache", "push", "hello", "--to", bt.top / "cache")
    bt("uninstall", "hello")
    host_library(bt, "f")
    done = bt("install", path, "--binary-cache", bt.top / "cache")
    assert "is not used: the installed binaries are unsound: bin/app needs the symbol g" in done.stderr
    assert subprocess.run([bt.software("hello/1.0/bin/app")]).returncode == 0


def test_a_library_may_leave_symbols_to_its_program(bt):
    assert "symbol" not in bt("install", compiled(bt, "gcc -shared -fPIC own.c -o $P/lib/libplugin.so")).stderr


def test_a_missing_symbol_of_a_prebuilt_program_is_a_warning(bt):
    command = "gcc main.c -o $P/bin/app -Wl,--unresolved-symbols=ignore-all,--export-dynamic"
    path = compiled(bt, command, easyblock="Tarball", sanity_check_paths={"files": ["bin/app"], "dirs": []})
    assert "warning: bin/app needs the symbol g" in bt("install", path).stderr
