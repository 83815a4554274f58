"""What the plan finds in the packages that one module or one build loads."""

import shutil


def problems(bt, *arguments, **options):
    packages = bt.json("plan", *arguments, status=None, **options)["packages"]
    return {each["module"]: [p["message"] for p in each["problems"]] for each in packages if each["problems"]}


def two_versions(bt):
    bt.recipe("lib", "1.0"), bt.recipe("lib", "2.0")
    return bt.recipe("mid", dependencies=[("lib", "1.0")])


def test_two_versions_in_one_closure_are_refused_once_where_they_meet(bt):
    bt("install", two_versions(bt))
    bt.recipe("app", dependencies=[("mid", "1.0"), ("lib", "2.0")])
    top = bt.recipe("top", dependencies=[("app", "1.0")])
    [(module, [message])] = problems(bt, top).items()
    assert (module, "lib/1.0 (through mid/1.0) and lib/2.0" in message) == ("app/1.0", True)
    bt("install", top, status=2)


def test_a_version_for_the_build_alone_an_alias_and_an_unrelated_package_are_no_conflict(bt):
    two_versions(bt)
    bt.recipe("lib", "2", easyblock="ModuleRC", dependencies=[("lib", "2.0")])
    app = bt.recipe("app", dependencies=[("lib", "2"), ("lib", "2.0")], builddependencies=[("mid", "1.0")])
    assert problems(bt, app, "mid") == {}


def test_only_a_package_that_the_build_loads_brings_its_tool(bt):
    (tools := bt.top / "tools").mkdir()
    (tools / "make").symlink_to(shutil.which("make"))
    bt.recipe("CMake"), bt.recipe("buildtools", dependencies=[("CMake", "1.0")])
    served = bt.package("served", easyblock="CMakeMake", builddependencies=[("buildtools", "1.0")])
    lacking = bt.package("lacking", easyblock="CMakeMake", dependencies=[("served", "1.0")])
    [(module, [message])] = problems(bt, served, lacking, env={"PATH": str(tools)}).items()
    assert (module, "needs cmake" in message) == ("lacking/1.0", True)
