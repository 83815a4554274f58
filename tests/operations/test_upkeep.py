"""uninstall, clean, verify, list, and sites that share a tree."""

import grp
import json
import os
import random
import stat

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from support.faults import USERS
from support.sandbox import gate, let_through, reached


def installed(bt):
    return [each["module"].partition("/")[0] for each in bt.json("list")["packages"]]


@pytest.fixture
def stack(bt):
    bt.recipe("tool", dependencies=[("part", "1.0")]), bt.recipe("part"), bt.recipe("lib")
    bt("install", bt.package(dependencies=[("lib", "1.0")], builddependencies=[("tool", "1.0")]))


def test_uninstall_refuses_while_others_need_it_and_names_them(bt, stack):
    assert "lib/1.0 is needed by hello/1.0" in bt("uninstall", "lib", status=2).stderr
    assert bt("uninstall", "lib", "hello").stdout == "removed hello/1.0\nremoved lib/1.0\n"
    assert not [path for path in bt.prefix.glob("[ms]*/**/*") if {"lib", "hello"} & {*path.parts[-2:-1]}]


def test_unused_removes_build_dependencies_but_nothing_that_was_asked_for(bt, stack):
    bt("install", "part")
    bt("uninstall", "--unused")
    assert installed(bt) == ["hello", "lib", "part"]
    bt("uninstall", "hello", "--unused")
    assert installed(bt) == ["part"]


def test_uninstall_removes_only_what_it_installed(bt):
    bt("install", bt.package())
    bt.software("hello/1.0/bin/notes").write_text("mine")
    assert "files that bt did not install stay" in bt("uninstall", "hello").stdout
    assert [path.name for path in bt.software("hello").rglob("*")] == ["1.0", "bin", "notes"]
    assert installed(bt) == []


def test_uninstall_does_not_guess_between_versions_and_takes_aliases_along(bt):
    bt(
        "install",
        bt.recipe(version="2.1"),
        bt.recipe(version="2", easyblock="ModuleRC", dependencies=[("demo", "2.1")]),
    )
    assert "may mean demo/2 or demo/2.1" in bt("uninstall", "demo", status=2).stderr
    bt("uninstall", "demo/2")
    assert "2.1" not in (bt.prefix / "modules/all/demo/.modulerc.lua").read_text()


def test_uninstall_finds_a_module_in_a_hierarchy(bt):
    bt("install", bt.recipe(), "--module-naming-scheme=HierarchicalMNS")
    bt("uninstall", "demo")
    assert not list(bt.prefix.glob("modules/**/*.lua"))


def test_a_package_is_not_removed_under_a_build_that_uses_it(bt):
    bt("install", bt.recipe("lib"))
    building = bt.start("install", bt.recipe(dependencies=[("lib", "1.0")], postinstallcmds=[gate(bt.top / "g")]))
    reached(bt.top / "g")
    removing = bt.start("uninstall", "lib")
    assert "waiting" in removing.stderr.readline()
    assert bt.json("clean")["removed"] == []
    let_through(bt.top / "g")
    assert (building.wait(), removing.wait()) == (0, 2)
    assert installed(bt) == ["demo", "lib"]


def test_eight_runs_on_overlapping_stacks_build_each_package_once(bt):
    chance = random.Random(7)
    for number in range(20):
        needs = [(f"p{each}", "1.0") for each in chance.sample(range(number), min(number, 3))]
        bt.recipe(
            f"p{number}",
            dependencies=needs[:2],
            builddependencies=needs[2:],
            postinstallcmds=[f"echo %(name)s >> {bt.top}/built"],
        )
    runs = [bt.start("install", *(f"p{each}" for each in chance.sample(range(10, 20), 4))) for _ in range(8)]
    said = [run.communicate(timeout=300)[1] for run in runs]
    assert [run.returncode for run in runs] == [0] * 8, said
    assert sorted((bt.top / "built").read_text().split()) == sorted(installed(bt))


def test_clean_removes_replaced_trees_and_failed_builds_and_nothing_else(bt):
    bt("install", bt.package())
    bt("install", "hello", "--rebuild")
    bt("install", bt.package("broken", buildopts="&& false"), status=1)
    (bt.prefix / "build/mine").mkdir()
    assert len(bt.json("clean")["removed"]) == 2
    assert (os.listdir(bt.prefix / "build"), os.listdir(bt.software("hello"))) == (["mine"], ["1.0"])


def test_verify_tells_each_difference(bt):
    bt("install", bt.package(postinstallcmds=["cd %(installdir)s; echo a > a; touch b c; ln -s a link"]))
    prefix = bt.software("hello/1.0")
    (prefix / "mine").touch()
    assert bt("verify").stdout == "hello/1.0: intact\n  added: mine\n"
    (prefix / "a").write_text("b\n"), (prefix / "b").unlink(), (prefix / "c").chmod(0o600)
    files = bt.json("verify", "hello", status=1)["packages"][0]["files"]
    assert files == {"a": "changed", "b": "missing", "c": "changed", "mine": "added"}


def test_list_outdated(bt, stack):
    bt.recipe("lib", modextravars={"NEW": "1"})
    assert [(each["module"], each["changes"]) for each in bt.json("list", "--outdated")["packages"]] == [
        ("lib/1.0", ["modextravars"])
    ]


def test_the_bill_of_materials_is_valid_cyclonedx(bt, stack):
    text = bt("list", "--sbom").stdout
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    assert {"ref": "hello/1.0", "dependsOn": ["lib/1.0"]} in json.loads(text)["dependencies"]
    assert json.loads(text)["components"][0]["components"][0]["name"] == "hello-1.0.tar.gz"


@pytest.mark.parametrize(
    ("settings", "modes"),
    [
        ([], (0o755, 0o755, 0o644, 0o644)),
        (["--umask=027"], (0o750, 0o750, 0o640, 0o640)),
        (["--umask=002"], (0o775, 0o755, 0o644, 0o664)),
        (["--group-writable-installdir", "--set-gid-bit"], (0o2775, 0o775, 0o664, 0o644)),
        (["--read-only-installdir"], (0o555, 0o555, 0o444, 0o644)),
    ],
)
def test_permissions_are_the_sites_whatever_the_build_chose(bt, settings, modes):
    path = bt.package(postinstallcmds=["cd %(installdir)s; touch data; chmod 600 data; chmod 700 bin bin/hello"])
    for _ in range(3):
        bt("install", path, "--rebuild", *settings, through=USERS["user"], umask=0o022)
    paths = [
        *(bt.software(f"hello/1.0/{name}") for name in ("bin", "bin/hello", "data")),
        bt.prefix / "modules/all/hello/1.0.lua",
    ]
    assert tuple(stat.S_IMODE(each.stat().st_mode) for each in paths) == modes
    bt("verify")


def test_a_group_owns_the_install_also_after_a_rebuild(bt):
    group = next(
        each for each in grp.getgrall()[::-1] if not os.geteuid() or each.gr_gid in (*os.getgroups(), os.getegid())
    )
    for _ in range(2):
        bt("install", bt.package(), "--rebuild", f"--group={group.gr_name}")
    statuses = [path.stat() for path in bt.software("hello/1.0").rglob("*")]
    assert {each.st_gid for each in statuses} == {group.gr_gid}
    assert not bt.software("hello/1.0").stat().st_mode & 0o007


def test_a_build_directory_is_private(bt):
    bt("install", bt.package(buildopts="&& false"), status=1, umask=0)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (bt.prefix / "build").iterdir()] == [0o700]


def test_files_that_are_no_install_are_replaced_only_when_asked_and_outlive_an_uninstall(bt):
    bt.software("demo/1.0").mkdir(parents=True)
    bt.software("demo/1.0/data").write_text("mine")
    assert "holds files that are not an install" in bt("install", bt.recipe(), status=2).stderr
    bt("install", "demo", "--rebuild"), bt("uninstall", "demo")
    assert bt.software("demo/.1.0.old/data").read_text() == "mine"


def test_uninstall_takes_no_near_version_for_the_one_named(bt):
    bt("install", bt.recipe(versionsuffix="-CUDA"))
    assert "did you mean 'demo/1.0-CUDA'?" in bt("uninstall", "demo/1.0", status=2).stderr


def test_skip_does_not_make_the_files_of_others_its_own(bt):
    bt("install", bt.package())
    bt.software("hello/1.0/data").write_text("mine"), bt.software("hello/1.0/bin/hello").write_text("harmed")
    path = bt.package(exts_defaultclass="Tarball", exts_list=[("more", "1", bt.source("more.tar.gz", {"more": ""}))])
    bt("install", path, "--skip")
    assert bt.json("verify", status=1)["packages"][0]["files"] == {"bin/hello": "changed", "data": "added"}
    (bt.prefix / "modules/all/hello/1.0.lua").unlink()
    assert bt.results("install", path, "--skip") == {"hello/1.0": "republished"}
    bt("uninstall", "hello")
    left = {path.name: path.read_text() for path in bt.software("hello").rglob("*") if path.is_file()}
    assert left == {"data": "mine", "hello": "harmed"}


def test_an_adopted_prefix_notices_a_new_source_and_keeps_its_files(bt):
    bt.software("hello/1.0/bin").mkdir(parents=True), bt.software("hello/1.0/bin/hello").touch()
    bt("install", bt.package(), "--module-only")
    assert bt.json("plan", bt.package(files={"NEWS": ""}))["packages"][0]["state"] == "outdated"
    bt("uninstall", "hello")
    assert bt.software("hello/1.0/bin/hello").exists()
