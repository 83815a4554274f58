"""Real failures, provoked."""

import pytest

from buildtool.process.events import Failure
from buildtool.reports.diagnosis import _WORDS, diagnose
from buildtool.reports.logscan import lines_with

CMAKE = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nfind_package(Absent REQUIRED)\n"
BAD_PATCH = "--- a/hello.c\n+++ b/hello.c\n@@ -1,1 +1,1 @@\n-absent\n+line\n"


def diagnosis(bt, path, status=1, **options):
    return bt.json("install", path, status=status, **options)["entries"][0]["diagnosis"]


@pytest.mark.parametrize(
    ("parameters", "kind", "text"),
    [
        ({"files": {"hello.c": "int main(void) { return absent; }"}}, "compiler", "error: 'absent' undeclared"),
        ({"files": {"hello.c": "int f(void); int main(void) { return f(); }"}}, "linker", "undefined reference to `f'"),
        ({"buildopts": "LIBS=-labsent"}, "linker", "cannot find -labsent"),
        ({"buildopts": "CFLAGS=--absent"}, "compiler", "unrecognized command-line option"),
        (
            {"easyblock": "CMakeMake", "files": {"CMakeLists.txt": CMAKE}},
            "configure",
            "CMake Error at CMakeLists.txt:3",
        ),
        ({"patches": ["bad.patch"]}, "patch", "Hunk #1 FAILED"),
        ({"buildopts": "CC='python3 -c \"import absent\"'"}, "traceback", "ModuleNotFoundError: No module named"),
        ({"buildopts": "CC=absent"}, "command", "absent: No such file"),
        ({"buildopts": "CC=false"}, "make", "make: *** [Makefile:3: hello] Error 1"),
    ],
)
def test_the_first_real_error_is_found_and_blamed_on_the_recipe(bt, parameters, kind, text):
    (bt.cwd / "bad.patch").write_text(BAD_PATCH)
    found = diagnosis(bt, bt.package(**parameters))
    assert (found["blame"], found["kind"]) == ("recipe", kind)
    assert text in found["first_error"]["text"]


def test_an_error_in_the_middle_of_a_long_log_is_quoted_with_its_line(bt):
    source = "int main(void) {\nint unused;\nreturn absent + other;\n}\n"
    path = bt.package(files={"hello.c": source}, build_cmd="seq 3000; make CFLAGS=-Wall; seq 3000; false")
    found = diagnosis(bt, path)
    number, text = found["first_error"].values()
    assert number > 3000
    assert bt("log", "hello").stdout.splitlines()[number - 1] == text
    assert (found["errors"], found["warnings"]) == (2, 1)
    assert f"{text}   (log line {number})" in bt("install", path, status=1).stderr


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("gcc -E hello.c -o /dev/full", "full disk"),
        ("gcc -c absent.c; kill -9 $$", "killed"),
        ("printf 'kill -9 $$' > cc && gcc -wrapper sh,./cc -c hello.c", "killed"),
        ("git init -q && for i in 1 2 3 4 5; do git fetch URL/x.git; done", "network"),
    ],
)
def test_failures_of_the_surroundings_are_not_blamed_on_the_recipe(bt, server, command, kind):
    server.answers["/x.git/info/refs?service=git-upload-pack"] = [503]
    found = diagnosis(bt, bt.package(build_cmd=command.replace("URL", server.url)), status=3)
    assert (found["blame"], found["kind"]) == ("surroundings", kind)


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("tar: a.c: Cannot write: Disk quota exceeded", "full disk"),
        ("virtual memory exhausted: Cannot allocate memory", "killed"),
        ("cc1plus: out of memory allocating 65536 bytes", "killed"),
        ('a.cu(3): error #20: identifier "b" is undefined', "compiler"),
        ("a.c(3): catastrophic error #77: no header", "compiler"),
        ("error[E0425]: cannot find value", "compiler"),
        ("a.c:1:1: \x1b[01;31m\x1b[Kerror: \x1b[m\x1b[Kin colour", "compiler"),
        ("\x1b[1m\x1b[31merror\x1b[0m: in colour", "compiler"),
        ("meson.build:1:0: \x1b[1;31mERROR:\x1b[0m in colour", "configure"),
        ("ld: b.o: multiple definition of `f'", "linker"),
        ("curl: (7) Failed to connect", "network"),
        ("wget: unable to resolve host address", "network"),
        ("meson.build:1:0: ERROR: no compiler", "configure"),
        ("can't find file to patch at input line 3", "patch"),
        ("Reversed (or previously applied) patch detected!", "patch"),
        ("./a: error while loading shared libraries: libb.so", "command"),
        ("ninja: build stopped: subcommand failed.", "make"),
    ],
)
def test_other_tools_errors_are_found_past_megabytes_of_flags(tmp_path, line, kind):
    (log := tmp_path / "log").write_text("gcc -Werror -Wno-unknown-warning-option -c a.c\n" * 50_000 + f"{line}\nend\n")
    found = diagnose(Failure("build", "", 1, 0, 1), log)
    assert (found.kind, found.first_error.number, found.warnings) == (kind, 50_001, 0)
    assert len(list(lines_with(log, _WORDS, 0))) == 1  # Holding every line against the patterns would take minutes.


def test_without_a_known_error_the_tail_is_shown(bt):
    assert "| last words" in bt(bt.recipe(postinstallcmds=["echo last words; exit 4"]), status=1).stderr


def test_github_actions_gets_an_annotation_and_no_command_from_the_log(bt):
    path = bt.recipe(postinstallcmds=["echo ::add-mask::x; false"])
    lines = bt(path, env={"GITHUB_ACTIONS": "true"}, status=1).stderr.splitlines()
    (stop,) = (index for index, line in enumerate(lines) if line.startswith("::stop-commands::"))
    resume = lines.index(f"::{lines[stop].rpartition(':')[2]}::")
    assert lines[resume + 1].startswith("::error file=demo-1.0.eb,title=demo/1.0 failed::demo/1.0 failed in the")
    assert not any("::add-mask" in line for line in lines[:stop] + lines[resume + 2 :])


def python(files, **more):
    return {"easyblock": "PythonPackage", "files": files, **more}


def cargo(files, more=""):
    manifest = f'[package]\nname = "hello"\nversion = "1.0.0"\n{more}'
    return {"easyblock": "Cargo", "files": {"Cargo.toml": manifest, "src/main.rs": "fn main() {}", **files}}


def r(files, more=""):
    description = f"Package: hello\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\nAuthor: A\n{more}"
    description += "Maintainer: A <a@example.org>\n"
    return {"easyblock": "RPackage", "files": {"DESCRIPTION": description, "NAMESPACE": "", **files}}


def perl(start="", files=()):
    script = f"{start}use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Hello', VERSION => 1, C => []);"
    return {"easyblock": "PerlModule", "files": {"Makefile.PL": script, **dict(files)}}


def meson(text):
    return {"easyblock": "MesonNinja", "files": {"meson.build": f"project('hello', 'c')\n{text}"}}


THROUGH_PIP = {"installopts": "--no-compile"}
EXTENSION = {
    "setup.py": "from setuptools import *\nsetup(name='hello', ext_modules=[Extension('hello', ['bad.c'])])",
    "bad.c": "#include <absent.h>\n",
}
LANGUAGES = {
    "import": (python({"setup.py": "import absent"}), "No module named 'absent'"),
    "import under pip": (python({"setup.py": "import absent"}, **THROUGH_PIP), "No module named 'absent'"),
    "header": (python(EXTENSION), "absent.h: No such file"),
    "header under pip": (python(EXTENSION, **THROUGH_PIP), "absent.h: No such file"),
    "meson dependency": (meson("dependency('absent')"), 'Dependency "absent" not found'),
    "rust": (cargo({"src/main.rs": "fn main() { absent() }"}), "cannot find function `absent`"),
    "rust build script": (cargo({"build.rs": 'fn main() { panic!("libabsent is needed") }'}), "libabsent is needed"),
    "rust linker": (cargo({"build.rs": 'fn main() { println!("cargo:rustc-link-lib=absent") }'}), "-labsent"),
    "rust manifest": (cargo({}, 'edition = "1999"'), "1999"),
    "r dependency": (r({}, "Imports: absent\n"), "'absent' is not available"),
    "r code": (r({"R/a.R": "library(absent)"}), "there is no package called 'absent'"),
    "perl module": (perl("use Absent;"), "Can't locate Absent.pm"),
    "perl die": (perl("die 'libabsent is needed';"), "libabsent is needed"),
    "perl test": (perl(files={"t/a.t": "use Test::More tests => 1; ok(0, 'adds up');"}), "Failed test 'adds up'"),
}


@pytest.mark.parametrize(("parameters", "cause"), LANGUAGES.values(), ids=LANGUAGES)
def test_the_cause_is_quoted_and_not_the_summary_of_a_languages_tool(bt, parameters, cause):
    bt.with_tools()
    assert cause in diagnosis(bt, bt.package(**parameters))["first_error"]["text"]
