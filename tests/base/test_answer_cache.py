"""A cache never gives a stale answer."""

import os
import time

from support.sandbox import sha256


def plan(bt, *more):
    packages = bt.json("plan", "app", *more, status=None)["packages"]
    return {each["module"]: (each["path"], [problem["kind"] for problem in each["problems"]]) for each in packages}


def test_a_plan_follows_each_edit_addition_and_removal(bt):
    site = bt.top / "site"
    bt.env["BT_ROBOT_PATHS"] = str(site)
    (bt.cwd / "fix.patch").write_text("one")
    one, two = bt.recipe("one", patches=["fix.patch"], checksums=[sha256(b"one")]), bt.recipe("two")
    app = bt.recipe("app", dependencies=[("one", "1.0")])
    assert plan(bt) == plan(bt) == {"one/1.0": (str(one), []), "app/1.0": (str(app), [])}
    assert list((bt.home / ".cache/buildtool/answers").iterdir())
    (bt.cwd / "fix.patch").write_text("two")
    assert plan(bt)["one/1.0"][1] == ["checksum"]
    before = app.stat()
    app.write_text(app.read_text().replace("'one'", "'two'"))
    os.utime(app, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert plan(bt)["two/1.0"] == (str(two), [])
    nearer = bt.recipe("two", folder=site)
    assert plan(bt)["two/1.0"] == (str(nearer), [])
    nearer.unlink()
    two.unlink()
    assert plan(bt)["two/1.0"] == (None, ["dependency"])


def test_a_plan_follows_a_sites_easyblock(bt):
    bt.recipe("app", easyblock="Own", colour="red")
    block = "from buildtool.build.api import *\nclass Own(EasyBlock):\n    parameters = {'colour': %s}"
    assert plan(bt)["app/1.0"][1] == ["easyblock"]
    for parameter, kinds in (("UNIMPLEMENTED", ["parameter"]), ("Parameter(TEXT, '', '')", [])):
        (bt.cwd / "own.py").write_text(block % parameter)
        assert plan(bt, "--include-easyblocks=own.py")["app/1.0"][1] == kinds


def test_a_search_follows_additions_and_removals(bt):
    folder = bt.top / "site/z/zebra"
    bt.env["BT_ROBOT_PATHS"] = str(bt.top / "site")
    old = bt.recipe("zebra", folder=folder)
    time.sleep(2.1)  # A directory that has just changed is not cached at all.
    assert bt("search", "zebra").stdout == bt("search", "zebra").stdout == f"{old}\n"
    before = folder.stat()
    new = bt.recipe("zebra", "2.0", folder=folder)
    old.unlink()
    os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert bt("search", "zebra").stdout == f"{new}\n"


def test_a_damaged_cache_or_none_changes_nothing(bt):
    bt.recipe("app")
    first = plan(bt)
    [file] = (bt.home / ".cache/buildtool/answers").iterdir()
    file.write_bytes(file.read_bytes()[:-20])
    assert plan(bt) == first
    bt.env["XDG_CACHE_HOME"] = "/dev/null"
    assert plan(bt) == first
