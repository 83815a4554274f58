import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sandbox import Sandbox

from buildtool.plan.resolve import Resolver
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.declarations import NoEasyblocks


def states(plan):
    return {package["module"]: package["state"] for package in plan["packages"]}


def kinds(plan):
    return sorted(problem["kind"] for package in plan["packages"] for problem in package["problems"])


@settings(max_examples=80)
@given(st.lists(st.sets(st.integers(0, 5), max_size=3), min_size=6, max_size=6))
def test_all_that_is_reachable_comes_once_after_its_dependencies_unless_there_is_a_cycle(graph):
    def reachable(start):
        found = list(graph[start])
        for node in found:
            found += graph[node] - set(found)
        return set(found)

    with tempfile.TemporaryDirectory() as top:
        sandbox = Sandbox(Path(top))
        paths = [
            sandbox.recipe(f"p{n}", "1", dependencies=[(f"p{m}", "1") for m in needs]) for n, needs in enumerate(graph)
        ]
        catalog = Catalog([], NoEasyblocks())
        resolved = Resolver(catalog, lambda module: False, [catalog.read(paths[0])]).resolve()
    order = [int(module[1]) for module in resolved]
    assert sorted(order) == sorted({0} | reachable(0))
    cyclic = any(node in reachable(node) for node in order)
    assert cyclic == any(each.problems for each in resolved.values())
    assert cyclic or all(order.index(need) < order.index(node) for node in order for need in graph[node])


def test_every_obstacle_is_found_before_the_first_build(bt):
    bt.recipe("fine")
    bt.recipe("block", easyblock="ConfigurMake")
    bt.recipe("unpinned", sources=["x.tar.gz"], patches=["gone.patch"])
    bt.recipe("os", osdependencies=["no-such-package", ("no-such-either", "libc6-devel")])
    bt.recipe("template", configopts="%(instaldir)s")
    bt.recipe("unknown", multi_deps={"Python": ["3.9", "3.11"]})
    bt.recipe(
        "top",
        dependencies=[(name, "1.0") for name in ("fine", "block", "unpinned", "os", "template", "unknown", "absent")],
    )
    plan = bt.json("plan", "top", status=2)
    assert kinds(plan) == ["checksum", "dependency", "easyblock", "os-package", "parameter", "patch", "template"]
    message = bt("install", "top", status=2).stderr
    for part in ("did you mean 'ConfigureMake'?", "bt checksums", "did you mean 'installdir'?", "7 problems"):
        assert part in message
    assert not bt.software("fine/1.0").exists()


def test_a_missing_tool_is_a_problem(bt):
    bt.package(easyblock="CMakeMake")
    assert "needs cmake, which is not on PATH" in bt("plan", "hello", env={"PATH": str(bt.home)}, status=2).stderr


def test_a_cycle_is_spelt_out(bt):
    bt.recipe("a", dependencies=[("b", "1.0")])
    bt.recipe("b", builddependencies=[("a", "1.0")])
    assert "a/1.0 → b/1.0 → a/1.0" in bt("install", "a", status=2).stderr


def test_a_missing_dependency_says_who_needs_it_and_what_is_near(bt):
    bt.recipe("a", dependencies=[("b", "1.0")])
    bt.recipe("b", dependencies=[("c", "1.1")])
    bt.recipe("c", "1.2")
    message = bt("plan", "a", status=2).stderr
    assert "b-1.0.eb:6:19: no recipe for c/1.1, which is needed by a/1.0 → b/1.0" in message
    assert "near matches: c-1.2" in message


def test_a_dependency_comes_from_robot_paths_then_its_parents_folder(bt):
    parent = bt.recipe("a", folder=bt.top / "theirs", dependencies=[("b", "1.0")])
    paths = [bt.recipe("b", folder=folder) for folder in (bt.cwd, bt.top / "theirs", bt.top / "site")]
    assert bt.json("plan", parent)["packages"][0]["path"] == str(paths[1])
    assert bt.json("plan", parent, f"--robot={bt.top / 'site'}")["packages"][0]["path"] == str(paths[2])


def test_a_very_deep_chain_is_planned(bt):
    for number in range(1500):
        bt.recipe(f"p{number}", dependencies=[(f"p{number - 1}", "1.0")] if number else [])
    assert len(bt.json("plan", "p1499-1.0.eb")["packages"]) == 1500


def test_a_build_dependency_of_an_installed_package_is_not_built_again(bt):
    bt.recipe("tool")
    bt("install", bt.recipe("app", builddependencies=[("tool", "1.0")]))
    bt.software("tool").rename(bt.top / "removed")
    assert bt.results("install", "app") == {"app/1.0": "present"}


def test_comments_layout_and_another_accepted_checksum_change_nothing(bt):
    path = bt.package()
    bt("install", path)
    lines = (
        path.read_text().replace("checksums = [", f"checksums = [('{'0' * 64}', ").replace("']\nsanity", "')]\nsanity")
    )
    path.write_text("# new\nlocal_x = 1\nconfigopts = ''\n" + "\n".join(reversed(lines.splitlines())))
    assert bt("install", path).stdout == "hello/1.0 is already installed\n"


@pytest.mark.parametrize("change", [{"configopts": "--new"}, {"files": {"NEWS": "new"}}])
def test_a_changed_recipe_is_rebuilt(bt, change):
    bt("install", bt.package())
    assert states(bt.json("plan", bt.package(**change))) == {"hello/1.0": "outdated"}
    assert bt.results("install", "hello") == {"hello/1.0": "built"}
    assert states(bt.json("plan", "hello")) == {"hello/1.0": "installed"}


def test_a_changed_recipe_that_others_use_waits_for_the_users_word(bt):
    bt.recipe("lib")
    bt("install", bt.recipe("app", dependencies=[("lib", "1.0")]))
    bt.recipe("lib", modextravars={"NEW": "1"})
    assert "used by app/1.0. To replace it under them, add --rebuild" in bt("install", "lib", status=2).stderr
    assert "lib/1.0 is outdated (modextravars changed)" in bt("install", "app").stderr
    assert bt.results("install", "app", "--rebuild-outdated") == {"lib/1.0": "built", "app/1.0": "built"}
