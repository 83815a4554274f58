"""What a rebuild does to the installs that stand on it, and how it is taken back."""

import itertools
import shutil
import signal

import pytest
from support.editions import wait_until_idle
from support.faults import USERS, Faults
from support.linked import library, outdated, program, says, snapshot
from support.sandbox import gate, let_through, reached

from buildtool.base.files import remove_tree

WAYS = pytest.mark.parametrize("way", ["--mount-namespace", "--disable-mount-namespace"])


@pytest.fixture
def stack(bt):
    """top → app → word, and both programs link to word."""
    library(bt), program(bt)
    bt("install", program(bt, "top", needs="app"))


def test_all_that_stands_on_a_rebuilt_library_is_outdated_with_the_reason(bt, stack):
    said = bt("install", library(bt, "two"), "--rebuild").stderr
    assert "now outdated: app/1.0, top/1.0" in said
    assert outdated(bt) == dict.fromkeys(("app/1.0", "top/1.0"), "word/1.0 was rebuilt after it")
    assert "app/1.0: unaltered, but outdated: word/1.0 was rebuilt" in bt("verify").stdout
    assert bt.results("install", "top", "--rebuild-outdated") == {"app/1.0": "built", "top/1.0": "built"}
    assert outdated(bt) == {}


@WAYS
@pytest.mark.parametrize(
    ("change", "lack"), [({"soname": 2}, "libword.so.1"), ({"symbols": ["other"]}, "word from libword.so.1")]
)
def test_a_rebuild_that_would_leave_a_dependent_unable_to_load_is_refused(bt, stack, way, change, lack):
    before = snapshot(bt)
    said = bt("install", library(bt, "two", **change), "--rebuild", way, status=2).stderr
    assert f"app/1.0: bin/hello needs {lack}" in said
    assert "--rebuild-dependents" in said
    assert "The previous install is untouched" in said
    assert snapshot(bt) == before


def test_a_symbol_that_no_dependent_uses_may_go(bt):
    library(bt, symbols=["word", "spare"])
    bt("install", program(bt))
    bt("install", library(bt, "two"), "--rebuild")
    assert says(bt) == "two"


@WAYS
@pytest.mark.parametrize("user", USERS)
def test_dependents_are_rebuilt_in_order_and_rolled_back_together(bt, stack, way, user):
    before = snapshot(bt)
    results = bt.results("install", library(bt, "two", soname=2), "--rebuild-dependents", way, through=USERS[user])
    assert list(results.items()) == [(f"{name}/1.0", "built") for name in ("word", "app", "top")]
    assert (says(bt), says(bt, "top"), outdated(bt)) == ("two", "two", {})
    assert "Roll back word/1.0 with it" in bt("rollback", "top", status=2).stderr
    assert len(bt.json("rollback", "word", "--dry-run")["would_roll_back"]) == 3
    assert says(bt) == "two"
    bt("rollback", "word", through=USERS[user])
    assert snapshot(bt) == before
    assert outdated(bt) == {"word/1.0": "word-1.0.tar.gz changed"}


@WAYS
def test_if_one_dependent_fails_all_are_as_they_were(bt, stack, way):
    before = snapshot(bt)
    new = program(bt, "new")
    program(bt, "top", needs="app", installopts="&& false")
    done = bt("install", library(bt, "two", soname=2), new, "--rebuild-dependents", "-k", way, status=1)
    assert "it was built, and taken back since top/1.0 failed" in done.stdout
    assert "The previous install is untouched" in done.stderr
    assert snapshot(bt) == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_users_see_the_old_stack_until_all_of_it_is_built_and_after_a_kill(bt, stack, number):
    before = snapshot(bt)
    program(bt, "top", needs="app", sanity_check_commands=["hello | grep two", gate(bt.top / "gate")])
    process = bt.start("install", library(bt, "two", soname=2), "--rebuild-dependents")
    reached(bt.top / "gate")
    bt("list")  # It must not take the stages for what a dead run has left.
    assert before.items() <= snapshot(bt).items()
    assert bt.software("word/.1.0.stage").is_dir()
    process.send_signal(number)
    process.wait(), wait_until_idle(bt), bt("verify")
    assert snapshot(bt) == before
    assert not list(bt.prefix.glob("software/*/.1.0.*"))


def test_a_run_that_needs_a_member_waits_for_the_whole_group(bt, stack):
    program(bt, "top", needs="app", postinstallcmds=[gate(bt.top / "gate")])
    first = bt.start("install", library(bt, "two", soname=2), "--rebuild-dependents")
    reached(bt.top / "gate")
    second = bt.start("install", program(bt, "late"))
    assert any("waiting" in line for line in second.stderr)
    let_through(bt.top / "gate")
    assert (first.wait(), second.wait(), says(bt, "late"), outdated(bt)) == (0, 0, "two", {})


@pytest.mark.parametrize(
    ("action", "way"),
    [("rebuild", "--mount-namespace"), ("rebuild", "--disable-mount-namespace"), ("rollback", "--mount-namespace")],
)
def test_a_kill_at_every_change_of_state_leaves_all_old_or_all_new(bt, action, way):
    def edition(word):
        write = [f"echo {word} > %(installdir)s/edition"]
        bt.recipe("app", dependencies=[("lib", "1.0")], postinstallcmds=write, modextravars={"EDITION": word})
        bt.recipe("lib", postinstallcmds=write, modextravars={"EDITION": word})

    def found():
        texts = [(bt.prefix / f"modules/all/{name}/1.0.lua").read_text() for name in ("lib", "app")]
        words = {text.partition('"EDITION", "')[2].partition('"')[0] for text in texts}
        return words | {bt.software(f"{name}/1.0/edition").read_text().strip() for name in ("lib", "app")}

    faults, command = Faults(bt.top), ("install", "lib", "--rebuild-dependents", way)
    edition("old"), bt("install", "app"), edition("new")
    bt.software("lib/1.0/licence").write_text("mine")
    if action == "rollback":
        bt(*command)
        command = ("rollback", "lib")
    shutil.copytree(bt.prefix, bt.top / "before", symlinks=True)
    seen = []
    for number in itertools.count(1):
        remove_tree(bt.prefix)
        shutil.copytree(bt.top / "before", bt.prefix, symlinks=True)
        bt(*command, env=faults.at(number, "kill"), status=None)
        wait_until_idle(bt), bt("verify")
        assert len(found()) == 1, number
        assert bt.software("lib/1.0/licence").read_text() == "mine", number
        seen += found()
        if not faults.struck:
            break
    assert [word for word, _ in itertools.groupby(seen)] == (["old", "new"] if action == "rebuild" else ["new", "old"])


def test_a_package_waits_for_what_it_needs_through_an_installed_one(bt):
    library(bt)
    bt("install", bt.recipe("mid", dependencies=[("word", "1.0")]))
    (bt.cwd / "mid-1.0.eb").unlink()
    slow = library(bt, "two", soname=2, prebuildopts="sleep 1 &&")
    bt("install", program(bt, needs="mid"), slow, "--rebuild-outdated")
    assert says(bt) == "two"


def test_a_dependent_whose_recipe_is_gone_is_rebuilt_from_the_copy_in_its_prefix(bt, stack):
    (bt.cwd / "app-1.0.eb").unlink()
    bt("install", library(bt, "two", soname=2), "--rebuild-dependents")
    assert says(bt) == "two"
    assert bt("uninstall", "top", "--unused").stdout == "removed top/1.0\nremoved app/1.0\n"


def test_a_rollback_goes_back_one_rebuild_at_a_time_and_says_when_there_is_none(bt):
    for word in ("one", "two", "three"):
        bt("install", library(bt, word), program(bt), "--rebuild")
    bt("rollback", "word")
    assert (says(bt), outdated(bt)["app/1.0"]) == ("two", "word/1.0 was rolled back after it")
    bt("rollback", "word")
    assert says(bt) == "one"
    assert "did not replace one" in bt("rollback", "word", status=2).stderr
    bt("clean")
    assert "cleaned away" in bt("rollback", "app", status=2).stderr


def test_a_rollback_that_would_break_a_later_install_is_refused(bt):
    bt("install", library(bt)), bt("install", library(bt, "two", soname=2)), bt("install", program(bt))
    assert "app/1.0: bin/hello needs libword.so.2" in bt("rollback", "word", status=2).stderr
    assert says(bt) == "two"


def test_a_rollback_restores_an_alias(bt):
    for version in ("2.1", "2.2"):
        bt.recipe(version=version)
        bt("install", bt.recipe(version="2", easyblock="ModuleRC", dependencies=[("demo", version)]))
    bt("rollback", "demo/2")
    assert bt.shell("module load demo/2; echo $EBVERSIONDEMO") == "2.1\n"


def test_what_a_binary_links_to_is_needed_whatever_its_recipe_says(bt):
    library(bt)
    bt("install", program(bt, how="builddependencies"))
    assert bt.json("uninstall", "--unused")["removed"] == []
    assert "is needed by app/1.0" in bt("uninstall", "word", status=2).stderr
    assert "--rebuild-dependents" in bt("install", library(bt, soname=2), "--rebuild", status=2).stderr


def test_uninstall_takes_the_dependents_along_and_a_dry_run_nothing(bt, stack):
    before = snapshot(bt)
    assert "--dependents" in bt("uninstall", "word", "--dry-run", status=2).stderr
    planned = bt("uninstall", "word", "--dependents", "--dry-run").stdout
    assert (planned.split()[2::3], snapshot(bt)) == (["top/1.0", "app/1.0", "word/1.0"], before)
    assert bt("uninstall", "word", "--dependents").stdout == planned.replace("would remove", "removed")
    assert snapshot(bt) == {}


def test_a_dependency_that_was_deleted_by_hand_is_named(bt, stack):
    remove_tree(bt.software("word"))
    assert "app/1.0: broken: it needs word/1.0" in bt("verify", status=1).stdout
    assert outdated(bt)["app/1.0"] == "word/1.0 is no longer installed"


def test_test_all_runs_every_installs_checks_from_any_directory(bt, stack):
    assert set(bt.results("test", "--all", cwd=bt.home).items()) == {
        (f"{n}/1.0", "tested") for n in ("word", "app", "top")
    }
    assert list(bt.results("test", "--needs", "app")) == ["top/1.0"]
    bt.software("app/1.0/bin/hello").write_text("#!/bin/sh\nexit 1\n")
    assert bt.results("test", "--all", status=1) == {"word/1.0": "tested", "app/1.0": "failed", "top/1.0": "tested"}
    assert "usage" in bt("test", status=2).stderr


def test_needs_finds_dependents_parts_and_the_hosts_copies(bt, stack):
    def needing(name):
        return {each["module"]: each["reason"] for each in bt.json("list", "--needs", name)["packages"]}

    inside = {**bt.source("inside.tar.gz", {"file": ""}), "easyblock": "Tarball"}
    bt.recipe("bundle", components=[("Word", "0.9", inside)], exts_list=[("my_ext", "2", inside)])
    bt("install", bt.recipe("above", builddependencies=[("bundle", "1.0")]))
    bt(
        "install",
        bt.recipe("hosted", dependencies=[("make", "4"), ("zlib", "1")]),
        "--use-host=make",
        "--filter-deps=zlib",
    )
    bt("install", bt.package("maths", buildopts="LIBS='-Wl,--no-as-needed -lm'"))
    assert needing("WORD") == {
        "app/1.0": "needs word/1.0",
        "top/1.0": "needs app/1.0",
        "bundle/1.0": "has the component Word/0.9",
        "above/1.0": "was built with bundle/1.0",
    }
    assert needing("word/1").keys() == {"app/1.0", "top/1.0"}
    assert needing("my-ext")["bundle/1.0"] == "has the extension my_ext/2"
    assert needing("make")["hosted/1.0"].startswith("uses the host's make ")
    assert needing("zlib") == {"hosted/1.0": "leaves zlib to the host"}
    assert needing("libm") == {"maths/1.0": "links to the host's libm.so.6"}
    assert needing("wor") == {}


def test_dependents_that_are_current_are_left_alone_and_a_version_link_is_none(bt, stack):
    bt.software("app/default").symlink_to("1.0")
    bt("install", library(bt, "two", soname=2), "--rebuild-dependents")
    assert bt.results("install", "word", "--rebuild-dependents") == {"word/1.0": "present"}
    assert len(bt.results("test", "--all")) == len(bt.json("list")["packages"]) == 3


def test_a_dependent_is_rebuilt_with_what_it_left_out_and_not_with_other_settings_unasked(bt):
    library(bt)
    path = program(bt, dependencies=[("word", "1.0"), ("absent", "1.0")])
    bt("install", path, "--filter-deps=absent", "--keep-env=HOME")
    command = ("install", library(bt, "two"), "--rebuild-dependents")
    assert "app/1.0 would be rebuilt with other settings" in bt(*command, status=2).stderr
    assert bt.results(*command, "--keep-env=HOME") == {"word/1.0": "built", "app/1.0": "built"}


def test_removing_a_rebuilt_build_dependency_does_not_make_its_users_current(bt):
    bt.recipe("static")
    bt("install", bt.recipe(builddependencies=[("static", "1.0")]))
    bt("install", bt.recipe("static", modextravars={"FIXED": "1"})), bt("uninstall", "static")
    assert outdated(bt) == {"demo/1.0": "static/1.0 was rebuilt after it"}
    bt("install", "demo")
    assert outdated(bt) == {}


def test_a_tree_that_is_half_cleaned_does_not_vouch_for_a_rollback(bt, stack):
    bt("install", library(bt, "two", soname=2), "--rebuild-dependents")
    remove_tree(bt.software("word/.1.0.old/lib"))
    assert "it links to a build that is gone" in bt("rollback", "top", status=2).stderr
    assert "is not whole" in bt("rollback", "word", status=2).stderr
