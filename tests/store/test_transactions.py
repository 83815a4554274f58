import json
import os
import signal

import pytest
from support.sandbox import WITHOUT_ROOT, gate, is_alive, let_through, reached, wait_for

NEW = {"hello.c": '#include <stdio.h>\nint main(void) { puts("new"); }\n'}
WAYS = pytest.mark.parametrize("way", ["--mount-namespace", "--disable-mount-namespace"])


def hello(bt):
    return bt.shell("module load hello && hello")


def snapshot(bt):
    paths = [*bt.prefix.glob("software/hello/**/*"), *bt.prefix.glob("modules/**/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@WAYS
@pytest.mark.parametrize(
    "fault",
    [
        {"buildopts": "&& false"},
        {"installopts": "&& false"},
        {"prebuildopts": "rm -r %(installdir)s/bin; false &&"},
        {"sanity_check_commands": ["false"]},
    ],
    ids=["build", "install", "early write", "check"],
)
def test_a_failed_rebuild_leaves_the_old_install_as_it_was(bt, way, fault):
    bt("install", bt.package())
    before = snapshot(bt)
    assert "The previous install is untouched" in bt("install", bt.package(files=NEW, **fault), way, status=1).stderr
    assert snapshot(bt) == before
    assert hello(bt) == "hello\n"


@WAYS
def test_a_rebuild_starts_from_an_empty_prefix_and_keeps_the_replaced_tree(bt, way):
    bt("install", bt.package(postinstallcmds=["touch %(installdir)s/stale"]))
    bt("install", bt.package(files=NEW), way)
    assert hello(bt) == "new\n"
    assert not bt.software("hello/1.0/stale").exists()
    assert sorted(os.listdir(bt.software("hello"))) == [".1.0.old", "1.0"]


@pytest.mark.parametrize("through", [[], WITHOUT_ROOT], ids=["as is", "ordinary user"])
def test_users_see_the_old_install_all_through_a_rebuild(bt, through):
    bt("install", bt.package())
    checks = ["hello | grep new", gate(bt.top / "gate")]
    process = bt.start("install", bt.package(files=NEW, sanity_check_commands=checks), through=through)
    reached(bt.top / "gate")
    assert hello(bt) == "hello\n"
    let_through(bt.top / "gate")
    assert process.wait() == 0
    assert hello(bt) == "new\n"


@WAYS
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_ends_the_children_and_the_same_command_then_works(bt, way, number):
    bt("install", bt.package())
    path = bt.package(files=NEW, postinstallcmds=["trap '' TERM; " + gate(bt.top / "gate")])
    process = bt.start("install", path, way, through=["env", "--default-signal"])
    child = reached(bt.top / "gate")
    process.send_signal(number)
    assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    wait_for(lambda: not is_alive(child) and not list(bt.prefix.glob("software/.bt/journal/*")))
    assert hello(bt) == "hello\n"
    let_through(bt.top / "gate")
    bt("install", path, way)
    assert hello(bt) == "new\n"


def test_any_command_puts_back_an_install_that_was_moved_aside_when_its_node_died(bt):
    bt("install", bt.package())
    process = bt.start(
        "install", bt.package(files=NEW, postinstallcmds=[gate(bt.top / "gate")]), "--disable-mount-namespace"
    )
    child = reached(bt.top / "gate")
    worker = child
    for _ in ("the pipeline's process", "its supervisor", "the worker, which has the transaction"):
        with open(f"/proc/{worker}/stat") as stat:
            worker = int(stat.read().rpartition(") ")[2].split()[1])
    process.send_signal(signal.SIGSTOP)
    os.kill(worker, signal.SIGKILL)
    process.kill()
    wait_for(lambda: not is_alive(child))
    assert "cleaned up after a command that was cut short" in bt("list").stderr
    assert hello(bt) == "hello\n"


def test_a_second_run_says_who_holds_the_package_waits_and_finds_it_done(bt):
    path = bt.recipe(postinstallcmds=[f"echo built >> {bt.top}/count", gate(bt.top / "gate")])
    first = bt.start("install", path)
    reached(bt.top / "gate")
    second = bt.start("install", path, "--json")
    assert f"(process {first.pid})" in second.stderr.readline()
    let_through(bt.top / "gate")
    assert json.loads(second.communicate()[0])["entries"][0]["outcome"]["result"] == "present"
    assert (first.wait(), second.returncode, (bt.top / "count").read_text()) == (0, 0, "built\n")


def test_a_package_is_not_replaced_under_a_build_that_uses_it(bt):
    library = bt.recipe("lib")
    first = bt.start(
        "install", bt.recipe("app", builddependencies=[("lib", "1.0")], postinstallcmds=[gate(bt.top / "gate")])
    )
    reached(bt.top / "gate")
    second = bt.start("install", library, "--rebuild")
    assert "lib/1.0 is in use by another bt" in second.stderr.readline()
    let_through(bt.top / "gate")
    assert (first.wait(), second.wait()) == (0, 0)


def test_easybuilds_lock_is_waited_for(bt):
    lock = bt.software(".locks") / f"{str(bt.software('demo/1.0')).replace('/', '_')}.lock"
    lock.mkdir(parents=True)
    process = bt.start("install", bt.recipe())
    assert "is locked by EasyBuild" in process.stderr.readline()
    lock.rmdir()
    assert process.wait() == 0


def test_a_deleted_prefix_or_an_emptied_module_file_is_repaired(bt):
    bt("install", bt.package())
    (bt.prefix / "modules/all/hello/1.0.lua").write_text("")
    assert bt.results("install", "hello") == {"hello/1.0": "republished"}
    bt.software("hello/1.0").rename(bt.top / "deleted")
    assert bt.results("install", "hello") == {"hello/1.0": "built"}
    assert hello(bt) == "hello\n"


def test_a_directory_that_bt_did_not_make_survives_a_failed_install_over_it(bt):
    bt.software("demo/1.0").mkdir(parents=True)
    bt.software("demo/1.0/precious").write_text("by hand")
    bt("install", bt.recipe(postinstallcmds=["false"]), "--rebuild", status=1)
    assert bt.software("demo/1.0/precious").read_text() == "by hand"


def test_a_damaged_or_newer_receipt_is_named_and_stops_nothing_else(bt):
    bt("install", bt.recipe())
    receipt = bt.software("demo/1.0/.bt/receipt.json")
    receipt.write_text('{"format": 99}')
    assert "upgrade bt" in bt("install", "demo", "--rebuild", status=2).stderr
    receipt.write_text('{"format": 1, "id": 5')
    assert f"{receipt} is damaged" in bt("install", "demo", status=2).stderr
    bt("install", bt.recipe("other"))
    assert bt.results("install", "demo", "--rebuild") == {"demo/1.0": "built"}


@pytest.mark.parametrize("setting", ["--prefix", "--installpath", "--buildpath"])
@pytest.mark.parametrize("name", ["a b", "a;b", "a$b", "a:b"])
def test_a_path_that_commands_would_misread_is_refused_before_anything_is_written(bt, setting, name):
    assert (
        f"(from {setting}) has {name[1]!r} in it" in bt("install", bt.recipe(), setting, bt.top / name, status=2).stderr
    )
    assert not (bt.top / name).exists()


def test_a_run_that_waited_for_a_package_goes_on_while_the_other_builds_with_it(bt):
    bt.recipe("base", postinstallcmds=[gate(bt.top / "base")])
    needs = {"dependencies": [("base", "1.0")]}
    first = bt.start("install", bt.recipe("slow", postinstallcmds=[gate(bt.top / "slow")], **needs))
    reached(bt.top / "base")
    second = bt.start("install", bt.recipe("quick", **needs))
    assert any("waiting" in line for line in second.stderr)
    second.send_signal(signal.SIGSTOP)  # It hears of the free lock only once the first run has gone on.
    let_through(bt.top / "base")
    reached(bt.top / "slow")
    second.send_signal(signal.SIGCONT)
    assert second.wait(30) == 0
    let_through(bt.top / "slow")
    assert first.wait() == 0
