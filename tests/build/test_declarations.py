"""The core asks an easyblock what it declares, so a site's easyblock counts as one that ships does."""

import pytest
from support.sandbox import sha256

SUM = "a" * 64


@pytest.fixture
def site(bt):
    def include(name, base, body="pass"):
        imports = f"from buildtool.build.api import *\nfrom easyblocks.{base.lower()} import {base}\n"
        (bt.cwd / "own.py").write_text(f"{imports}class {name}({base}):\n    {body}\n")
        bt.env["BT_INCLUDE_EASYBLOCKS"] = str(bt.cwd / "own.py")

    return include


def problems(bt, path):
    return [each for package in bt.json("plan", path, status=None)["packages"] for each in package["problems"]]


def test_a_subclass_has_the_templates_of_its_bases_interpreter(bt, site):
    site("Own", "PythonPackage")
    assert not problems(bt, bt.recipe(easyblock="Own", installopts="%(pyshortver)s"))
    site("NotPython", "Tarball")
    (problem,) = problems(bt, bt.recipe(easyblock="NotPython", installopts="%(pyshortver)s"))
    assert problem["kind"] == "template"


@pytest.mark.parametrize(("base", "from_index"), [("PythonPackage", True), ("Tarball", False)])
def test_an_extension_is_looked_for_where_its_easyblocks_base_says(bt, site, base, from_index):
    site("Own", base)
    path = bt.recipe(exts_defaultclass="Own", exts_list=[("a", "1", {"checksums": [sha256(b"a")]})])
    (bt.top / "a-1.tar.gz").write_text("a")
    bt.env |= {"BT_ORIGINS": "pip", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(bt.top)}
    bt("fetch", path, status=0 if from_index else 3)


def test_a_subclass_of_an_alias_is_an_alias(bt, site):
    site("Own", "ModuleRC")
    bt.recipe(version="1.0.5", modextravars={"WHICH": "real"})
    bt("install", bt.recipe(easyblock="Own", dependencies=[("demo", "1.0.5")]))
    assert bt.shell("module load demo/1.0; echo $LOADEDMODULES $WHICH").split() == ["demo/1.0.5", "real"]


@pytest.mark.parametrize(("body", "rules"), [("pass", ["sanity-check"]), ("def check(self, build): pass", [])])
def test_lint_asks_for_a_sanity_check_unless_the_easyblock_has_one(bt, site, body, rules):
    site("Own", "ConfigureMake", body)
    assert [each["rule"] for each in bt.json("check", bt.recipe(easyblock="Own"), status=None)["findings"]] == rules


def test_a_dependency_brings_the_tool_that_the_easyblock_says(bt, site):
    site("Own", "Bundle", "tool_packages = {'frob': 'Frobnicator'}\n    def tools(self, recipe): return ['frob']")
    assert [each["kind"] for each in problems(bt, bt.recipe(easyblock="Own"))] == ["tool"]
    bt.recipe("Frobnicator")
    assert not problems(bt, bt.recipe(easyblock="Own", builddependencies=[("Frobnicator", "1.0")]))


def test_an_easyblock_turns_its_own_parameter_into_sources(bt, site):
    site(
        "Own", "Bundle", "parameters = {'jars': Parameter(LIST, (), '', as_source=lambda n: {'filename': n + '.jar'})}"
    )
    (bt.sources / "a.jar").write_text("a")
    path = bt.recipe(easyblock="Own", jars=["a"])
    bt("checksums", path)
    assert f"jars = ['a']\nchecksums = ['{sha256(b'a')}']\n" in path.read_text()
    assert "1 is not an entry of 'jars'" in bt("show", bt.recipe(easyblock="Own", jars=[1]), status=2).stderr


@pytest.mark.parametrize("easyblock", ["Own", "CargoMesonNinja"])
def test_crates_are_sources_for_a_subclass_and_for_a_missing_relative(bt, site, easyblock):
    site("Own", "Cargo")
    (bt.sources / "a-1.tar.gz").write_text("a")
    path = bt.recipe(easyblock=easyblock, crates=[("a", "1")])
    assert bt.json("checksums", path)["recipes"][0]["written"] == {"a-1.tar.gz": sha256(b"a")}


def test_a_sites_easyblock_builds_the_extension_that_it_is_named_after(bt, site):
    site("EB_h5py", "Tarball", "def install(self, build): (build.prefix / 'by-the-site').touch()")
    extension = ("h5py", "1", bt.source("h5py-1.tar.gz", {"file": ""}))
    path = bt.recipe(exts_defaultclass="PythonPackage", exts_list=[extension])
    bt("install", path)
    assert bt.software("demo/1.0/by-the-site").exists()


@pytest.mark.parametrize(
    ("name", "default", "captured"),
    [("h5py", "PythonPackage", True), ("h5py", "PerlModule", False), ("other", "PythonPackage", False)],
)
def test_a_sites_easyblock_takes_no_extension_of_another_language(bt, site, name, default, captured):
    site("EB_h5py", "PythonPackage", "def problems(self, recipe): return [('name', 'asked')]")
    path = bt.recipe(exts_defaultclass=default, exts_list=[(name, "1", {"checksums": [SUM]})])
    assert any("asked" in each["message"] for each in problems(bt, path)) == captured


@pytest.mark.parametrize("name", ["CUDA", "Ray", "XML"])
def test_an_extension_that_only_shares_a_name_gets_the_default_easyblock(bt, site, name):
    site("Own", "PerlModule", "def problems(self, recipe): return [('name', 'asked')]")
    (problem,) = problems(bt, bt.recipe(exts_defaultclass="Own", exts_list=[(name, "1", {"checksums": [SUM]})]))
    assert "asked" in problem["message"]
