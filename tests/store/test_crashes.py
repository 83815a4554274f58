"""Whenever `bt` is killed or the disk fills, the package is the old one or the new one, whole."""

import itertools
import shutil

import pytest
from support.editions import edition, found, wait_until_idle
from support.faults import USERS, Faults

from buildtool.base.files import remove_tree

CASES = [
    *(("rebuild", way, user) for way in ("--mount-namespace", "--disable-mount-namespace") for user in USERS),
    ("install", "--read-only-installdir", "user"),
    ("uninstall", "--read-only-installdir", "user"),
    ("install", "--mount-namespace", "root"),
    ("uninstall", "--mount-namespace", "root"),
]


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize(("action", "way", "user"), CASES)
def test_a_fault_at_every_change_of_state(bt, action, way, user, fault):
    faults, through = Faults(bt.top), USERS[user]
    old, new = None if action == "install" else "old", None if action == "uninstall" else "new"
    if old:
        bt("install", edition(bt, "old"), way, through=through)
    shutil.copytree(bt.prefix, bt.top / "before", symlinks=True)
    command = ("install", edition(bt, "new"), way) if new else ("uninstall", "demo")
    for number in itertools.count(1):
        remove_tree(bt.prefix)
        shutil.copytree(bt.top / "before", bt.prefix, symlinks=True)
        done = bt(*command, env=faults.at(number, fault), through=through, status=None)
        if not faults.struck:
            break
        assert done.returncode in ((-9,) if fault == "kill" else (0, 3)), done.stderr
        wait_until_idle(bt)
        files, module = found(bt)
        if way != "--disable-mount-namespace":  # Before any recovery, whatever can be loaded is whole.
            assert not module or files in ("old", "new"), number
            assert module or action != "rebuild", number
        bt("verify", through=through)
        assert found(bt) in ((old, old), (new, new)), number
        if new or found(bt)[0]:
            bt(*command, through=through)
        assert found(bt) == (new, new), number
    assert (done.returncode, found(bt)) == (0, (new, new))
    assert number > 3
