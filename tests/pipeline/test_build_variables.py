"""What a build's commands are given, beside the real EasyBuild."""

from support.easybuild import eb
from support.sandbox import Sandbox

UNCHECKED = {"skipsteps": ["sanitycheck"]}


def noted_by_both(bt, write_recipe):
    """What the build has written to the file `note` of its prefix."""
    theirs = Sandbox(bt.top / "theirs")
    eb(theirs, write_recipe(theirs), f"--robot={theirs.cwd}", "--parallel=2")
    bt("install", write_recipe(bt))
    notes = [(each.software("hello/1.0") / "note").read_text() for each in (bt, theirs)]
    assert notes[0] == notes[1]
    return notes[0]


def test_a_dependency_is_found_before_a_build_dependency_and_a_build_script_is_told_the_jobs(bt):
    def write_recipe(each):
        for name in ("runs", "builds"):
            source = each.source(f"{name}.tar.gz", {"bin/tool": f'#!/bin/sh\necho {name} "$@"', "README": ""})
            each.recipe(name, easyblock="Tarball", **source, **UNCHECKED)
        needs = {"dependencies": [("runs", "1.0")], "builddependencies": [("builds", "1.0")]}
        commands = {"build_cmd": "tool", "buildopts": "> note", "install_cmd": "cp note %(installdir)s"}
        return each.package(**needs, **commands, **UNCHECKED)

    assert noted_by_both(bt, write_recipe) == "runs -j 2\n"


def test_a_component_can_read_what_an_earlier_one_has_built(bt):
    def write_recipe(each):
        head = "cmake_minimum_required(VERSION 3.18)\nproject(t NONE)\n"
        projects = {
            "one": head + "file(WRITE ${CMAKE_BINARY_DIR}/note made)\ninstall(FILES CMakeLists.txt DESTINATION .)",
            "two": head + "install(FILES ../easybuild_obj/note DESTINATION .)",
        }
        components = [
            (name, "1", each.source(f"{name}.tar.gz", {"CMakeLists.txt": text}, top=name) | {"start_dir": name})
            for name, text in projects.items()
        ]
        return each.recipe("hello", components=components, default_easyblock="CMakeMake", **UNCHECKED)

    assert noted_by_both(bt, write_recipe) == "made"
