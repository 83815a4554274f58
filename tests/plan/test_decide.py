"""The planner's decisions, on packages that are made up: no recipe is read, and no tree looked at."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildtool.base.traversal import closure, nearest_among
from buildtool.plan.decide import decide
from buildtool.plan.decision import Adopt, BuildWhole, Keep, Republish
from buildtool.plan.plan import Change, Package
from buildtool.plan.request import Request
from buildtool.store.installs import Install

CHANGED = (Change("configopts"),)


def package(module, state="installed", needs=(), tools=(), named=False, decision=None):
    install = None if state == "missing" else Install(module, Path(module), receipt="one of bt's")
    changes = CHANGED if state == "outdated" else ()
    return Package(
        module, None, None, named, state, decision or Keep(), install, tuple(needs), tuple(tools), changes=changes
    )


def decided(*packages, dependents=(), **options):
    found = {each.module: each for each in packages}

    def runs_with(module):
        return found[module].dependencies

    installs = SimpleNamespace(runs_with=runs_with, stood_on=lambda module: closure(found[module].needs, runs_with))
    return decide(found, Request(**options), dependents, installs).packages


def built(*packages, **options):
    return [module for module, each in decided(*packages, **options).items() if each.action == "build"]


@pytest.mark.parametrize(
    ("state", "options", "decision"),
    [
        ("missing", {}, BuildWhole()),
        ("installed", {}, Keep()),
        ("outdated", {}, BuildWhole()),
        ("outdated", {"keep_outdated": True}, Keep()),
        ("outdated", {"keep_outdated": True, "rebuild_outdated": True}, BuildWhole()),
        ("installed", {"rebuild": True}, BuildWhole(anew=True)),
        ("installed", {"rebuild_dependents": True}, Keep()),
        ("missing", {"report": True}, BuildWhole(anew=True, reported=True)),
        ("installed", {"report": True}, BuildWhole(anew=True, reported=True, throwaway=True)),
        ("installed", {"report": True, "rebuild": True}, BuildWhole(anew=True, reported=True)),
        ("installed", {"resume": True}, Keep()),
        ("installed", {"resume": True, "failed_builds": ["a"]}, BuildWhole(resume=True)),
        ("missing", {"failed_builds": ["a"]}, BuildWhole()),
        ("installed", {"extent": "module"}, Adopt()),
        ("installed", {"extent": "extensions"}, Keep()),
        ("missing", {"extent": "extensions"}, BuildWhole()),
        ("missing", {"only_deps": True}, Keep()),
    ],
)
def test_a_named_package(state, options, decision):
    assert decided(package("a", state, named=True), **options)["a"].decision == decision


def test_an_outdated_dependency_stays_unless_asked_and_then_takes_what_stands_on_it_along():
    stack = package("lib", "outdated"), package("mid", needs=["lib"]), package("top", needs=["mid"], named=True)
    assert built(*stack) == built(*stack, only_deps=True) == []
    assert built(*stack, rebuild=True) == ["top"]
    assert built(*stack, rebuild_outdated=True) == ["lib", "mid", "top"]
    assert [each.words for each in decided(*stack, rebuild_outdated=True)["top"].changes] == [
        "lib is built again",
        "mid is built again",
    ]


def test_a_build_dependency_is_needed_only_once_its_user_is_built():
    stack = (
        package("lib", "outdated"),
        package("tool", "missing"),
        package("app", needs=["lib"], tools=["tool"], named=True),
    )
    assert built(*stack) == []
    assert built(*stack, rebuild_outdated=True) == ["lib", "tool", "app"]


def test_a_module_is_written_again_only_for_what_is_needed():
    tool, lib = package("tool", decision=Republish()), package("lib", decision=Republish())
    packages = decided(tool, lib, package("app", needs=["lib"], tools=["tool"], named=True))
    assert (packages["tool"].decision, packages["lib"].decision) == (Keep(), Republish())


def test_what_is_built_on_a_throwaway_prefix_is_thrown_away_too():
    stack = package("lib", named=True), package("mid", "missing", needs=["lib"]), package("other", "missing")
    packages = decided(*stack, package("top", "missing", needs=["mid", "other"], named=True), report=True)
    assert [module for module, each in packages.items() if each.throwaway] == ["lib", "mid", "top"]


GRAPHS = st.lists(
    st.tuples(
        st.sampled_from(["missing", "installed", "outdated"]), st.sets(st.integers(0, 6)), st.sets(st.integers(0, 6))
    ),
    min_size=1,
    max_size=7,
)


def packages_of(graph):
    for number, (state, needs, tools) in enumerate(graph):
        below = ([str(each) for each in sorted(some) if each < number] for some in (needs, tools - needs))
        yield package(str(number), state, *below, named=number == len(graph) - 1)


@given(GRAPHS)
def test_with_rebuild_outdated_nothing_that_is_used_stays_on_a_replaced_build(graph):
    packages = decided(*packages_of(graph), rebuild_outdated=True)

    def edges(module):
        return packages[module].needs if packages[module].action == "build" else packages[module].dependencies

    for module in closure([str(len(graph) - 1)], edges):
        if packages[module].action != "build":
            assert packages[module].state == "installed"
            below = closure(packages[module].needs, lambda each: packages[each].dependencies)
            assert not any(packages[each].replaces for each in below)


@given(GRAPHS, st.sets(st.integers(0, 6)))
def test_a_build_waits_for_every_other_that_it_reaches_through_installed_packages(graph, building):
    packages = {each.module: each for each in packages_of(graph)}
    chosen = [module for module in packages if int(module) in building]
    waits = nearest_among(chosen, lambda module: packages[module].needs)
    for module in chosen:
        reached = closure(packages[module].needs, lambda each: packages[each].needs)
        assert set(closure(waits[module], waits.get)) == set(reached) & set(chosen)
