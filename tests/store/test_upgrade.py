"""What the released bt stored is used by this one. It is run from this repository's history."""

import subprocess
import sys

import pytest
from support.linked import library, outdated, program, says
from support.sandbox import ROOT

from buildtool.base.files import remove_tree

RELEASE = "7f95bd9"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    top = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "buildtool", "easyblocks"])
    subprocess.run(["tar", "-x", "-C", top], input=archive, check=True)
    return top


@pytest.fixture
def released(bt, release):
    def run(*arguments):
        command, env = [sys.executable, "-m", "buildtool", *arguments], bt.env | {"PYTHONPATH": str(release)}
        subprocess.run(command, env=env, cwd=bt.cwd, check=True, capture_output=True)
        assert all('"format": 1' in path.read_text() for path in bt.prefix.glob("software/*/*/.bt/receipt.json"))

    library(bt, modextravars={"B": "1", "A": "2"}), bt.recipe("tool"), program(bt, builddependencies=[("tool", "1.0")])
    return run


def test_the_upgrade_makes_nothing_outdated_and_loses_no_record(bt, released):
    (bt.cwd / "hooks.py").write_text("def after_step(step, build): pass\n")
    released("install", "app", "--hooks=hooks.py", "--disable-rpath")
    released("uninstall", "--unused"), released("install", "tool")
    assert outdated(bt) == {}
    assert bt("install", "app").stdout == "app/1.0 is already installed\n"
    assert bt("verify").stdout == "app/1.0: intact\ntool/1.0: intact\nword/1.0: intact\n"
    assert set(bt.results("test", "--all").values()) == {"tested"}
    first = bt.json("report", "list")["runs"][0]["id"]
    assert "Build succeeded for 3 out of 3" in bt("report", "show", first).stdout


def test_its_installs_are_guarded_and_kept_track_of(bt, released):
    released("install", "app")
    bt.software("word/1.0/licence").write_text("mine")
    assert "--rebuild-dependents" in bt("install", library(bt, soname=2), "--rebuild", status=2).stderr
    bt("install", library(bt, "two"), "--rebuild")
    assert outdated(bt) == {"app/1.0": "word/1.0 was rebuilt after it"}
    bt("rollback", "word")
    assert (says(bt), list(outdated(bt)), bt.software("word/1.0/licence").read_text()) == ("one", ["word/1.0"], "mine")


def test_its_rebuild_can_be_rolled_back(bt, released):
    released("install", "app")
    released("install", library(bt, "two", modextravars={"EDITION": "two"}), "--rebuild")
    bt("rollback", "word")
    assert bt.shell("module load app; hello; echo $A$EDITION") == "one\n2\n"


def test_its_cache_entries_are_restored_but_not_onto_another_build(bt, released):
    bt.env["BT_BINARY_CACHE"] = str(bt.top / "cache")
    released("install", "app"), released("cache", "push")
    remove_tree(bt.prefix / "software"), remove_tree(bt.prefix / "modules")
    assert len(bt.json("cache", "list")["entries"]) == 3
    assert bt.results("install", "word") == {"word/1.0": "restored"}
    assert bt.results("install", "app") == {"tool/1.0": "restored", "app/1.0": "restored"}
    assert (says(bt), outdated(bt)) == ("one", {})
    bt("uninstall", "app")
    assert bt.results("install", "word", "--rebuild") | bt.results("install", "app") == {
        "word/1.0": "built",
        "app/1.0": "built",
    }


def test_a_library_that_its_install_links_to_is_not_unused(bt, released):
    released("install", program(bt, "other", how="builddependencies"))
    assert bt.json("uninstall", "--unused")["removed"] == []


def test_its_list_of_files_is_known_to_be_cut(bt, released):
    released("install", "word")
    bt.software("word/1.0/added").touch()
    assert bt("verify").stdout == "word/1.0: intact\n  added: added\n"
    path = bt.software("word/1.0/.bt/files.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert "is damaged" in bt("verify", status=1).stdout


def test_its_install_is_outdated_when_the_build_that_it_stood_on_is_rolled_back(bt, released):
    released("install", "word"), released("install", "word", "--rebuild"), released("install", "app")
    bt("rollback", "word")
    assert outdated(bt) == {"app/1.0": "word/1.0 was rolled back after it"}
