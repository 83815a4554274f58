"""Each easyblock with its real tool."""

import pytest
from support.maturin import MATURIN

MESON = "project('hello', 'c')\ntest('runs', executable('hello', 'hello.c', install: true))\n"
CMAKE = """cmake_minimum_required(VERSION 3.13)
project(hello C)
add_executable(hello hello.c)
enable_testing()
add_test(NAME runs COMMAND hello)
install(TARGETS hello)
"""
CRATE = {"Cargo.toml": '[package]\nname = "word"\nversion = "1.0.0"\n', "src/lib.rs": 'pub const W: &str = "hello";'}
PROGRAM = {
    "Cargo.toml": '[package]\nname = "hello"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nword = "1"\n',
    "src/main.rs": 'fn main() { println!("{}", word::W); }\n#[test]\nfn says() { assert_eq!(word::W, "hello"); }',
}


@pytest.fixture(autouse=True)
def _tools(bt):
    bt.with_tools()


def python_source(bt, name, code="", requires=()):
    setup = (
        f"from setuptools import setup\nsetup(name={name!r}, version='1.0', py_modules=[{name!r}], "
        f"install_requires={list(requires)}, entry_points={{'console_scripts': ['{name}={name}:main']}})"
    )
    return bt.source(f"{name}-1.0.tar.gz", {"setup.py": setup, f"{name}.py": f"{code}\ndef main(): print({name!r})"})


def with_crate(bt, source):
    crate = bt.source("word-1.0.0.tar.gz", CRATE, "word-1.0.0")
    return {**source, "crates": [("word", "1.0.0")], "checksums": source.get("checksums", []) + crate["checksums"]}


@pytest.mark.parametrize(
    ("easyblock", "files"), [("MesonNinja", {"meson.build": MESON}), ("CMakeNinja", {"CMakeLists.txt": CMAKE})]
)
def test_ninja_builds(bt, easyblock, files):
    entry = bt.json("install", bt.package(files=files, easyblock=easyblock, runtest=True))["entries"][0]
    assert "test" in [step["name"] for step in entry["outcome"]["steps"]]
    assert bt.shell("module load hello; hello") == "hello\n"


@pytest.mark.parametrize("more", [{}, {"use_pip": False}, {"runtest": "cd / && greet", "testinstall": True}])
def test_a_python_package_on_the_hosts_python(bt, more):
    checks = {"sanity_check_paths": {"files": ["bin/greet"], "dirs": ["lib/python%(pyshortver)s/site-packages"]}}
    bt("install", bt.recipe("greet", easyblock="PythonPackage", **python_source(bt, "greet"), **checks, **more))
    assert bt.shell("module load greet; greet") == "greet\n"
    assert bt.results("test", "greet") == {"greet/1.0": "tested"}


def test_a_python_requirement_that_is_not_met_fails_the_check(bt):
    path = bt.recipe("greet", easyblock="PythonPackage", **python_source(bt, "greet", requires=["absent"]))
    assert "greet 1.0 requires absent, which is not installed" in bt("install", path, status=1).stderr


def test_the_extensions_of_a_python_bundle_see_those_before_them(bt):
    first = ("first", "1.0", {"checksums": python_source(bt, "first")["checksums"]})
    options = {"preinstallopts": "test %(name)s = second && first && ", "modulename": "second, first"}
    second = (
        "second",
        "1.0",
        {"checksums": python_source(bt, "second", "import first", ["first"])["checksums"], **options},
    )
    bt("install", bt.recipe(easyblock="PythonBundle", exts_list=[first, second]))
    assert bt.shell("module load demo; second") == "second\n"
    assert "first/1.0, second/1.0" in bt.shell("module whatis demo 2>&1")


def test_an_extension_that_cannot_be_imported_is_named(bt):
    broken = ("first", "1.0", {"checksums": python_source(bt, "first", "import absent")["checksums"]})
    message = bt("install", bt.recipe(easyblock="PythonBundle", exts_list=[broken]), status=1).stderr
    assert "in the extension first" in message
    assert "No module named 'absent'" in message


def test_skip_adds_only_the_new_extension_and_keeps_the_install_if_that_fails(bt):
    def entry(name, code=""):
        count = {"preinstallopts": f"echo {name} >> {bt.top}/built && "}
        return name, "1.0", {"checksums": python_source(bt, name, code)["checksums"], **count}

    first = entry("first")
    bt("install", bt.recipe(easyblock="PythonBundle", exts_list=[first]))
    bt("install", bt.recipe(easyblock="PythonBundle", exts_list=[first, entry("bad", "1/0")]), "--skip", status=1)
    assert not bt.software("demo/1.0/bin/bad").exists()
    path = bt.recipe(easyblock="PythonBundle", exts_list=[first, entry("second")])
    bt("install", path, "--skip", "--rebuild")
    assert (bt.top / "built").read_text().split() == ["first", "bad", "second"]
    assert bt.shell("module load demo; first; second") == "first\nsecond\n"
    assert bt.results("install", path) == {"demo/1.0": "present"}
    changed = bt.recipe(easyblock="PythonBundle", exts_list=[entry("second")])
    assert "--skip only adds extensions" in bt("install", changed, "--skip", status=2).stderr


def test_cmake_installs_a_python_package(bt):
    site = "lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages"
    cmake = "cmake_minimum_required(VERSION 3.13)\nproject(x NONE)\nfind_package(Python)\n"
    cmake += f"install(FILES demo.py DESTINATION {site})"
    source = bt.source("demo.tar.gz", {"CMakeLists.txt": cmake, "demo.py": "print('hello')"})
    bt("install", bt.recipe(easyblock="CMakePythonPackage", **source))
    assert bt.shell("module load demo; python3 -c 'import demo'") == "hello\n"


@pytest.mark.parametrize("as_extension", [False, True])
def test_a_perl_module(bt, as_extension):
    files = {
        "Makefile.PL": "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Say::Hi', VERSION => '1.0');",
        "lib/Say/Hi.pm": "package Say::Hi; sub hi { print 'hello' } 1;",
        "t/a.t": f"use Say::Hi; open F, '>{bt.top}/tested'; print qq(1..1\\nok 1\\n);",
    }
    source = bt.source("Say-Hi-1.0.tar.gz", files)
    bundle = {"easyblock": "PerlBundle", "exts_list": [("Say::Hi", "1.0", source)]}
    bt("install", bt.recipe("Say-Hi", **(bundle if as_extension else {"easyblock": "PerlModule", **source})))
    assert bt.shell("module load Say-Hi; perl -MSay::Hi -e 'Say::Hi::hi'") == "hello"
    assert (bt.top / "tested").exists()


@pytest.mark.parametrize("as_extension", [False, True])
def test_an_r_package(bt, as_extension):
    about = "Package: demo\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\n"
    about += "Author: A\nMaintainer: A <a@example.org>\n"
    source = bt.source(
        "demo_1.0.tar.gz", {"DESCRIPTION": about, "NAMESPACE": "export(hi)\n", "R/a.R": "hi <- function() cat('hello')"}
    )
    bundle = {
        "exts_defaultclass": "RPackage",
        "exts_filter": ("R -q --no-save", "library(%(ext_name)s)"),
        "exts_list": ["base", ("demo", "1.0", source)],
    }
    bt("install", bt.recipe(**(bundle if as_extension else {"easyblock": "RPackage", **source})))
    assert bt.shell("module load demo; R -s -e 'demo::hi()'") == "hello"


def test_cargo_builds_offline_from_the_listed_crates(bt):
    bt("install", bt.recipe("hello", easyblock="Cargo", **with_crate(bt, bt.source("hello.tar.gz", PROGRAM))))
    assert bt.shell("module load hello; hello") == "hello\n"
    assert "test says ... ok" in bt("log", "hello").stdout


@pytest.mark.parametrize("easyblock", ["CargoPythonPackage", "CargoPythonBundle"])
def test_a_python_package_with_rust_in_it(bt, easyblock):
    source = bt.source("hello-1.0.tar.gz", {**PROGRAM, "pyproject.toml": MATURIN})
    if easyblock == "CargoPythonBundle":
        parameters = {**with_crate(bt, {}), "exts_list": [("hello", "1.0", {**source, "modulename": False})]}
    else:
        parameters = {**with_crate(bt, source), "options": {"modulename": False}}
    bt("install", bt.recipe("hello", easyblock=easyblock, **parameters))
    assert bt.shell("module load hello; hello") == "hello\n"


def test_a_go_package(bt):
    source = bt.source("hello.tar.gz", {"main.go": 'package main\nfunc main() { println("hello") }\n'})
    bt("install", bt.recipe("hello", easyblock="GoPackage", modulename="example.org/hello", **source))
    assert bt.shell("module load hello; hello 2>&1") == "hello\n"
