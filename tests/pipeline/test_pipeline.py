import subprocess
import sys

import pytest
from support.sandbox import is_alive, wait_for

LIBRARY = {
    "answer.c": "int answer(void) { return 42; }\n",
    "answer.h": "int answer(void);\n",
    "Makefile": "include config.mk\nall:\n\t$(CC) -shared -fPIC answer.c -o libanswer.so\n"
    "install:\n\tmkdir -p $(PREFIX)/lib/stubs $(PREFIX)/include\n\tcp *.so $(PREFIX)/lib\n\tcp *.h $(PREFIX)/include\n",
}
USER = {"hello.c": '#include <stdio.h>\n#include <answer.h>\nint main(void) { printf("%d\\n", answer()); }\n'}


def linked_program(bt, *options):
    bt.package("answer", files=LIBRARY, sanity_check_paths={"files": ["lib64/libanswer.so"], "dirs": ["include"]})
    flags = 'LIBS="-L$EBROOTANSWER/lib/stubs -lanswer"'
    bt("install", bt.package(files=USER, dependencies=[("answer", "1.0")], buildopts=flags), *options)
    return bt.software("hello/1.0/bin/hello")


def test_a_program_finds_its_dependencys_library_without_any_module(bt):
    program = linked_program(bt)
    assert subprocess.check_output([program], env={}) == b"42\n"
    rpath = next(
        line
        for line in subprocess.check_output(["readelf", "-d", program], text=True).splitlines()
        if "(RPATH)" in line
    )
    assert "stubs" not in rpath
    assert str(bt.prefix / "build") not in rpath


def test_rpath_can_be_turned_off(bt):
    assert b"PATH" not in subprocess.check_output(["readelf", "-d", linked_program(bt, "--disable-rpath")])
    assert bt.shell("module load hello; hello") == "42\n"


def test_a_static_pie_still_runs(bt):
    bt("install", bt.package(buildopts="CFLAGS=-static-pie"))
    assert bt.shell("module load hello; hello") == "hello\n"


def test_the_users_shell_does_not_reach_the_build(bt):
    leaks = dict.fromkeys(("CFLAGS", "CPATH", "LD_LIBRARY_PATH", "PYTHONPATH", "MAKEFLAGS", "CC", "BASH_ENV"), "/leak")
    env = {**leaks, "WANTED": "yes", "PATH": f".:{bt.software('leak/1/bin')}:/usr/bin:/bin"}
    bt("install", bt.package(preconfigopts="env && "), "--keep-env=WANT*", env=env)
    log = bt("log", "hello").stdout
    assert "/leak" not in log
    assert {"WANTED=yes", "LC_ALL=C"} <= set(log.splitlines())


def test_a_build_dependency_is_there_for_the_build_but_not_for_the_check_or_the_user(bt):
    bt.package("tool")
    bt(
        "install",
        bt.recipe(
            builddependencies=[("tool", "1.0")], postinstallcmds=["hello"], sanity_check_commands=["! command -v hello"]
        ),
    )
    assert bt.shell('module load demo; echo "$EBVERSIONDEMO/$EBROOTTOOL"') == "1.0/\n"


def test_a_compile_error_is_quoted_with_its_line_in_the_log(bt):
    path = bt.package(
        files={"hello.c": "#include <numa_missing.h>\n"}, prebuildopts="seq 3000; ", buildopts="|| { seq 3000; false; }"
    )
    message = bt("install", path, status=1).stderr
    lines = bt("log", "hello").stdout.splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "fatal error" in line)
    assert "hello/1.0 failed in the build step" in message
    assert f"hello.c:1:10: fatal error: numa_missing.h: No such file or directory   (log line {number})" in message
    assert "bt log hello/1.0" in message
    assert not bt.software("hello/1.0").exists()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        (
            {"sanity_check_paths": {"files": [("bin/a", "bin/b")], "dirs": ["share"]}},
            "lacks the file 'bin/a' or 'bin/b', a directory",
        ),
        ({"sanity_check_paths": None}, "'lib' or 'lib64'"),
        ({"sanity_check_commands": ["hello | grep goodbye"]}, "exited with status 1: hello | grep goodbye"),
        ({"start_dir": "nowhere"}, "has no directory nowhere"),
    ],
)
def test_a_failed_check_publishes_nothing(bt, parameters, cause):
    assert cause in bt("install", bt.package(**parameters), status=1).stderr
    assert bt.json("list") == {"packages": []}
    assert not list(bt.prefix.glob("modules/all/hello/*"))


def test_bt_test_checks_the_install_as_it_is_now(bt):
    assert "not installed" in bt("test", bt.package(sanity_check_commands=["hello"]), status=2).stderr
    bt("install", "hello")
    (bt.cwd / "hello-1.0.eb").unlink()
    assert bt.results("test", "hello") == {"hello/1.0": "tested"}
    bt.software("hello/1.0/bin/hello").write_text("#!/bin/sh\nexit 1")
    assert bt.results("--sanity-check-only", "hello", status=1) == {"hello/1.0": "failed"}


def test_a_process_left_in_the_background_neither_holds_up_the_build_nor_survives_it(bt):
    bt("install", bt.recipe(postinstallcmds=[f"sleep 600 & echo $! > {bt.top}/pid"]))
    wait_for(lambda: not is_alive(int((bt.top / "pid").read_text())))


def test_300_mb_of_output_takes_no_memory_and_is_all_in_the_log(bt):
    peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    path = bt.recipe(postinstallcmds=["yes 'some output' | head -c 150000000; head -c 150000000 /dev/zero; false"])
    assert int(bt("install", path, through=[sys.executable, "-c", peak]).stdout.split()[-1]) < 100_000
    log = next(bt.prefix.glob("logs/demo/1.0/*.log"))
    assert log.stat().st_size > 300_000_000
    log.unlink()


def test_a_secret_that_a_build_prints_is_in_no_file(bt):
    env = {"DB_PASS": "s3cr3t-value", "https_proxy": "http://me:pr0xy%21pw@127.0.0.1:1"}
    halves = 'printf %s "${DB_PASS:0:5}"; sleep 0.1; echo "${DB_PASS:5}"'
    bt("install", bt.recipe(postinstallcmds=["env", halves]), "--keep-env=DB_PASS,https_proxy", env=env)
    assert "DB_PASS=[redacted]" in bt("log").stdout
    written = b"".join(path.read_bytes() for path in bt.prefix.rglob("*") if path.is_file())
    assert b"s3cr3t" not in written
    assert b"pr0xy" not in written


def test_a_build_ignores_no_signal_because_bt_was_started_in_the_background(bt):
    path = bt.recipe(postinstallcmds=["grep SigIgn /proc/self/status > %(installdir)s/ignored"])
    bt("install", path, through=["sh", "-c", 'trap "" INT HUP QUIT; exec "$@"', "sh"])
    assert int(bt.software("demo/1.0/ignored").read_text().split()[1], 16) & 0b111 == 0
