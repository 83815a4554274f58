import os

import pytest
from support.linked import snapshot
from support.sandbox import as_user

ANN, BEN, STAFF = 4242, 4243, 4250


def test_another_user_can_list_verify_and_run_an_install(bt):
    os.chown(bt.prefix, ANN, ANN)
    bt("install", bt.package(), through=as_user(ANN))
    assert bt("verify", through=as_user(BEN)).stdout == "hello/1.0: intact\n"
    assert bt.shell('eval "$(bt env hello)" && hello', through=as_user(BEN)) == "hello\n"


@pytest.fixture
def shared(bt):
    """A tree that the group may write to."""
    bt.env["HOME"] = "/nonexistent"
    os.chown(bt.prefix, 0, STAFF), bt.prefix.chmod(0o2775)


def test_a_colleague_can_rebuild_roll_back_clean_and_uninstall(bt, shared):
    ann, ben = as_user(ANN, STAFF, "002"), as_user(BEN, STAFF, "002")
    bt("install", bt.package(postinstallcmds=["chmod 555 %(installdir)s/bin/hello"]), through=ann)
    bt.shell(f"umask 077; echo mine > {bt.software('hello/1.0/licence')}", through=ann)
    for command in (["install", "--rebuild", "hello"], ["rollback", "hello"], ["clean"], ["uninstall", "hello"]):
        bt(*command, through=ben)
    assert [(path.name, path.stat().st_uid) for path in bt.software("hello").rglob("*") if path.is_file()] == [
        ("licence", ANN)
    ]


def test_an_uninstall_that_could_not_finish_is_refused_beforehand(bt, shared):
    bt("install", bt.package(), "--read-only-installdir", through=as_user(ANN, STAFF, "002"))
    before = snapshot(bt)
    assert "you cannot write to" in bt("uninstall", "hello", through=as_user(BEN, STAFF, "002"), status=2).stderr
    assert snapshot(bt) == before
    bt("install", "hello", "--rebuild", through=as_user(BEN, STAFF, "002"))
    assert "you cannot write to" in bt("clean", through=as_user(BEN, STAFF, "002")).stderr


def test_the_plan_finds_what_a_colleagues_umask_has_closed(bt, shared):
    bt("install", bt.recipe("a"), through=as_user(ANN, STAFF))
    for command in ("plan", "install"):
        assert "you cannot write to" in bt(command, bt.recipe("b"), through=as_user(BEN, STAFF), status=2).stderr
    assert "you cannot write to" in bt("uninstall", "a", through=as_user(BEN, STAFF), status=2).stderr
    bt("install", "a", through=as_user(BEN, STAFF))
