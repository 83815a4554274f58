"""The sandbox for the real root, and for a real user who is in a second group."""

import json
import os
import struct

import pytest
from support.kernels import HELD, kernel_with
from support.sandbox import as_user

ANN, STAFF = 4242, 4250
ANYONE = 2**32 - 1
STAFF_MAY_READ = struct.pack("<I", 2) + b"".join(
    struct.pack("<HHI", *entry)
    for entry in ((1, 7, ANYONE), (4, 5, ANYONE), (8, 5, STAFF), (16, 5, ANYONE), (32, 0, ANYONE))
)
"""An ACL as the kernel stores it: the owner, the group, a named group, the mask, and others."""


@pytest.mark.parametrize("kernel", ["both", "namespaces", "landlock"])
def test_root_cannot_write_to_the_system_but_can_give_files_away(bt, kernel):
    bt.through, place = kernel_with(kernel, bt.top), f"/etc/bt-test-{os.urandom(4).hex()}"
    commands = [f"touch a && chown {ANN} a", f"mount -o remount,rw,bind /; touch {place}"]
    assert f"refused a write to {place}" in bt("install", bt.recipe(postinstallcmds=commands), status=1).stderr
    assert not os.path.exists(place)


@pytest.mark.parametrize("kernel", HELD)
def test_a_default_acl_that_names_a_group_stops_no_copy_and_reaches_the_install(bt, kernel):
    bt.through = [*as_user(ANN, STAFF), *kernel_with(kernel, bt.top)]
    os.chown(bt.prefix, ANN, ANN), os.setxattr(bt.prefix, "system.posix_acl_default", STAFF_MAY_READ)
    path = bt.package(postinstallcmds=["cp -p hello.c %(installdir)s", "cp -a %(installdir)s/bin %(installdir)s/sbin"])
    for _ in ("the first build", "the rebuild"):
        bt("install", path, "--rebuild")
        acl = os.getxattr(bt.software("hello/1.0/sbin/hello"), "system.posix_acl_access")
        assert struct.pack("<HHI", 8, 5, STAFF) in acl


@pytest.mark.parametrize("kernel", HELD)
def test_chgrp_to_a_second_group_works_in_both_builds_or_says_why_not(bt, kernel):
    bt.through = [*as_user(ANN, STAFF), *kernel_with(kernel, bt.top)]
    os.chown(bt.prefix, ANN, ANN)
    path = bt.package(postinstallcmds=[f"chgrp {STAFF} %(installdir)s/bin/hello"])
    if kernel == "namespaces":
        assert "--disable-sandbox" in bt("install", path, status=1).stderr
        bt.env["BT_SANDBOX"] = "false"
    for _ in ("the first build", "the rebuild"):
        bt("install", path, "--rebuild")
        assert bt.software("hello/1.0/bin/hello").stat().st_gid == STAFF
    held = json.loads(bt.software("hello/1.0/.bt/receipt.json").read_text())["sandbox"]
    assert held == ("landlock" if kernel in ("both", "landlock") else "unconfined")
