"""A user without HOME and without an entry in /etc/passwd, as in a container."""

import os

import pytest
from support.sandbox import as_user

NOBODY = 4242


@pytest.mark.parametrize("home", [None, "closed"])
def test_a_user_without_a_home_installs_and_reports(bt, home):
    bt.home.chmod(0o700)
    for folder in (bt.prefix, bt.cwd):
        os.chown(folder, NOBODY, NOBODY)
    options = {"through": as_user(NOBODY), "env": {"HOME": home and str(bt.home)}}
    bt("install", bt.package(), "--dump-test-report=report.md", **options)
    assert bt("verify", **options).stdout == "hello/1.0: intact\n"
    assert "# Test report: SUCCESS" in bt("report", "show", **options).stdout
    assert "hello/1.0" in bt("plan", "hello", **options).stdout
    assert sorted(os.listdir(bt.cwd)) == ["hello-1.0.eb", "report.md"]


def test_a_user_without_a_home_is_asked_for_a_prefix(bt):
    done = bt("install", bt.package(), through=as_user(NOBODY), env={"HOME": None, "BT_PREFIX": None}, status=2)
    assert done.stderr == "you have no home directory for the prefix to lie in; give --prefix, or set HOME\n"
