"""No command destroys bytes that bt did not write."""

import json
import os
import signal
import stat
import time

import pytest
from support.faults import USERS
from support.linked import kept_texts, snapshot
from support.processes import descendants
from support.sandbox import gate, reached, wait_for, write_files

from buildtool.base.files import remove_tree, scratch_directory

WAYS = pytest.mark.parametrize("way", ["--mount-namespace", "--disable-mount-namespace"])
BY_HAND = 'prepend_path("PATH", "/opt/demo/bin")\n'


def kill_all_at(bt, path, *arguments):
    process = bt.start(*arguments)
    reached(path)
    process.send_signal(signal.SIGSTOP)
    for pid in (*descendants(process.pid), process.pid):
        os.kill(pid, signal.SIGKILL)
    process.wait()


@WAYS
@pytest.mark.parametrize("more", [[], ["--read-only-installdir"]])
def test_an_added_file_is_carried_through_rebuilds_and_a_rollback_as_it_is(bt, way, more):
    bt("install", bt.package(), *more)
    prefix = bt.software("hello/1.0")
    prefix.chmod(0o755), write_files(prefix, {"private/licence.dat": "mine"}), (prefix / "private").chmod(0o700)
    (prefix / "link").symlink_to("private/licence.dat")
    rebuild = ("install", "hello", "--rebuild", way, *more)
    for command in (rebuild, rebuild, ("rollback", "hello"), ("clean",)):
        bt(*command, through=USERS["user"])
        assert (prefix / "link").read_text() == "mine"
        assert stat.S_IMODE((prefix / "private").stat().st_mode) == 0o700
    assert os.listdir(prefix.parent) == ["1.0"]
    assert bt.json("verify")["packages"][0]["files"] == {"link": "added", "private/licence.dat": "added"}


def test_what_cannot_stay_is_kept_aside_and_named_and_outlives_clean_and_uninstall(bt):
    bt("install", bt.package(postinstallcmds=["echo ours > %(installdir)s/conf"]))
    write_files(bt.software("hello/1.0"), {"conf": "edit\n", "taken": "first here"})
    said = bt("install", bt.package(postinstallcmds=["cd %(installdir)s; echo ours | tee conf taken"])).stderr
    assert f"kept in {bt.software('hello/.1.0.old')}: conf, taken" in said
    assert "files that bt did not write: conf, taken" in bt("clean").stderr
    bt("uninstall", "hello"), bt("clean")
    assert kept_texts(bt) == {b"edit\n", b"first here", b""}


def test_uninstall_keeps_a_file_whose_edit_left_its_size_and_time(bt):
    bt("install", bt.recipe(postinstallcmds=["echo ours > %(installdir)s/conf"]))
    before = (path := bt.software("demo/1.0/conf")).stat()
    path.write_text("mine\n"), os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "files that bt did not install stay" in bt("uninstall", "demo").stdout
    assert path.read_text() == "mine\n"


def test_a_module_written_by_hand_survives_a_failed_install_and_is_kept_after_one_that_succeeds(bt):
    write_files(bt.prefix, {"modules/all/demo/1.0.lua": BY_HAND, "modules/base/demo/1.0.lua": "-- another"})
    before = snapshot(bt)
    bt("install", bt.recipe(postinstallcmds=["touch %(installdir)s/a", "false"]), status=1)
    assert snapshot(bt) == before
    assert "it is kept as" in bt("install", bt.recipe()).stderr
    assert {BY_HAND.encode(), b"-- another"} <= kept_texts(bt)
    assert bt.shell("module load demo; echo $EBVERSIONDEMO; module -t avail 2>&1 | grep -c demo/.") == "1.0\n1\n"


@pytest.mark.parametrize("command", [["install", "demo", "--rebuild"], ["install", "demo"], ["uninstall", "demo"]])
def test_an_edited_module_is_kept_and_an_unedited_one_is_not(bt, command):
    bt("install", bt.recipe()), bt("install", "demo", "--rebuild")
    assert os.listdir(bt.prefix / "modules/all/demo") == ["1.0.lua"]
    module = bt.prefix / "modules/all/demo/1.0.lua"
    module.write_text(edited := BY_HAND + module.read_text())
    bt.recipe(description="Another.")
    assert "it is kept as" in bt(*command).stderr
    assert edited.encode() in kept_texts(bt)


@pytest.mark.parametrize("with_a_module", [True, False])
def test_recovery_deletes_nothing_that_was_put_in_the_prefix_since(bt, with_a_module):
    kill_all_at(bt, bt.top / "gate", "install", bt.recipe(postinstallcmds=[gate(bt.top / "gate")]))
    write_files(bt.software("demo/1.0"), {"bin/demo": "mine"})
    if with_a_module:
        write_files(bt.prefix, {"modules/all/demo/1.0.lua": BY_HAND})
    done = bt("list")
    assert ("demo/1.0" in done.stdout, "is kept in" in done.stderr) == (with_a_module, not with_a_module)
    bt("clean")
    assert (bt.software("demo/1.0/bin/demo").exists(), b"mine" in kept_texts(bt)) == (with_a_module, True)


@WAYS
def test_a_damaged_journal_blocks_nothing_and_loses_nothing(bt, way):
    bt("install", bt.package())
    before = snapshot(bt)
    kill_all_at(bt, bt.top / "gate", "install", bt.package(postinstallcmds=[gate(bt.top / "gate")]), way)
    bt.software(".bt/journal/hello@1.0.json").write_text("")
    assert "its journal was damaged" in bt("verify").stderr
    assert snapshot(bt) == before
    assert bt.results("install", bt.package(), "--rebuild") == {"hello/1.0": "built"}


@WAYS
def test_a_prefix_that_is_a_link_stays_one_and_its_target_is_used(bt, way):
    (big := bt.top / "big/hello").mkdir(parents=True)
    bt.software("hello").mkdir(parents=True), bt.software("hello/1.0").symlink_to(big)
    bt("install", bt.package(), way)
    bt("install", bt.package(files={"hello.c": "int main() { return 3; }"}), way)
    assert bt.shell("module load hello; hello; echo $?") == "3\n"
    bt("rollback", "hello")
    assert bt.shell(f"{big}/bin/hello") == "hello\n"
    bt("clean"), bt("uninstall", "hello")
    assert (bt.software("hello/1.0").readlink(), list(big.parent.rglob("*"))) == (big, [big])


def test_a_link_to_a_directory_with_other_files_is_never_rebuilt(bt):
    bt("install", bt.recipe(version="2.0"))
    bt.software("demo/1.0").symlink_to("2.0")
    assert "whose files are no install of it" in bt("install", bt.recipe(), "--rebuild", status=2).stderr
    assert "is not installed" in bt("uninstall", "demo/1.0", status=2).stderr


def test_a_job_keeps_its_files_through_any_number_of_rebuilds_until_clean(bt):
    bt("install", bt.recipe(postinstallcmds=["head -c 3M /dev/zero > %(installdir)s/data"]))
    job = os.open(bt.software("demo/1.0"), os.O_RDONLY)
    for _ in range(3):
        bt("install", "demo", "--rebuild")
    assert os.stat("data", dir_fd=job).st_size == 3 * 2**20
    os.close(job)
    done = bt("clean")
    assert (done.stdout.count("(3.0 MiB)"), done.stderr) == (3, "9.0 MiB freed\n")


def test_clean_older_than_takes_old_trees_logs_and_records_and_nothing_else(bt):
    def files():
        return {path for top in ("logs", "runs") for path in (bt.prefix / top).rglob("*") if path.is_file()}

    bt("install", bt.recipe()), bt("install", "demo", "--rebuild")
    write_files(bt.prefix, {"logs/demo/1.0/notes.log": "mine", "runs/notes.json": "{}"})
    old = {*files(), bt.software("demo/.1.0.old")}
    for path in old:
        os.utime(path, (time.time() - 31 * 86400,) * 2)
    bt("install", "demo", "--rebuild")
    removed = bt.json("clean", "--older-than", "30")["removed"]
    assert sorted(removed) == sorted(str(path) for path in old if not path.name.startswith("notes"))
    assert (len(files()), len(os.listdir(bt.software("demo")))) == (4, 2)
    assert "a number of days" in bt("clean", "--older-than", "a week", status=2).stderr


@pytest.mark.parametrize("cut", [slice(0, -1), slice(0, 1), slice(None, None, 2)])
def test_a_cut_list_of_files_is_damage_and_is_not_pushed(bt, cut):
    bt("install", bt.package(postinstallcmds=["touch %(installdir)s/data"]))
    path = bt.software("hello/1.0/.bt/files.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[cut]))
    assert "is damaged" in bt("verify", status=1).stdout
    assert "is damaged" in bt("cache", "push", f"--to={bt.top}/cache", status=2).stderr


def test_a_failure_does_not_say_untouched_of_what_it_changed(bt):
    bt("install", bt.package())
    harm = f"echo x > {bt.prefix}/software/hello/.1.0.aside/bin/hello; false &&"
    said = bt("install", bt.package(prebuildopts=harm), "--disable-mount-namespace", status=1).stderr
    assert "The previous install is there, but not as it was installed" in said


def test_without_private_mounts_what_a_build_writes_early_reaches_the_new_install(bt):
    def edition(word):
        makefile = f"include config.mk\nall:\n\techo {word} > $(PREFIX)/early\ninstall:\n\ttouch $(PREFIX)/late\n"
        return bt.package(files={"Makefile": makefile}, sanity_check_paths={"files": ["late"], "dirs": []})

    bt("install", edition("old")), bt("install", edition("new"), "--disable-mount-namespace")
    assert (bt.software("hello/1.0/early").read_text(), bt("verify").stdout) == ("new\n", "hello/1.0: intact\n")


def test_a_worker_that_is_killed_leaves_the_previous_install_as_the_message_says(bt):
    bt("install", bt.package())
    before = snapshot(bt)
    process = bt.start(
        "install", bt.package(postinstallcmds=[gate(bt.top / "g")]), "--disable-mount-namespace", "--json"
    )
    reached(bt.top / "g")
    os.kill(wait_for(lambda: next(iter(descendants(process.pid)), None)), signal.SIGKILL)
    outcome = json.loads(process.communicate()[0])["entries"][0]["outcome"]
    assert (outcome["note"].startswith("The previous install is untouched."), snapshot(bt)) == (True, before)


def test_a_file_that_came_in_with_its_directory_is_not_taken_for_bts(bt):
    write_files(bt.top, {"etc/conf": "mine\n"})
    bt("install", bt.recipe(postinstallcmds=["cd %(installdir)s; mkdir etc; echo ours > etc/conf"]))
    remove_tree(bt.software("demo/1.0/etc")), (bt.top / "etc").rename(bt.software("demo/1.0/etc"))
    os.mkfifo(bt.software("demo/1.0/pipe"))
    bt("install", "demo", "--rebuild"), bt("clean")
    assert (b"mine\n" in kept_texts(bt), bt.software("demo/1.0/pipe").is_fifo()) == (True, True)


def test_what_an_uninstall_left_is_carried_into_the_next_install(bt):
    bt("install", bt.package())
    bt.software("hello/1.0/licence").write_text("mine")
    bt("uninstall", "hello")
    bt("install", bt.package(buildopts="&& false"), status=1)
    bt("install", bt.package()), bt("clean")
    assert bt.json("verify")["packages"][0]["files"] == {"licence": "added"}
    assert os.listdir(bt.software("hello")) == ["1.0"]


def test_what_a_killed_restore_had_half_unpacked_is_not_taken_for_a_users_files(bt):
    bt("install", bt.package())
    prefix = bt.software("hello/1.0")
    with scratch_directory(prefix) as scratch:
        write_files(scratch, {"bin/hello": "half"})
        write_files(prefix, {".mine~/notes": "mine"})
        bt("install", "hello", "--rebuild")
        assert not scratch.exists()
    assert bt.json("verify")["packages"][0]["files"] == {".mine~/notes": "added"}
