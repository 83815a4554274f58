"""What loading a module does to the variables, with real module tools and beside EasyBuild's module."""

import json
import os

import pytest
from support.easybuild import eb
from support.sandbox import Sandbox

TOOLS = pytest.mark.parametrize(("syntax", "tool"), [("Lua", "lmod"), ("Tcl", "lmod"), ("Tcl", "modulecmd")])
FILES = dict.fromkeys(["bin/a", "sbin/a", "x/a", "y/a", "lib/a", "lib64/a", "include/sub/a", "share/man/man1/a.1"], "")
PATHS = {
    "PATH": ["x", "y"],
    "CPATH": ["include/sub", "include"],
    "GLOBBED": "[xy]",
    "APPENDED": {"paths": ["x", "y"], "prepend": False},
}
VARIABLES = {
    "CACHE": "$HOME/.cache",
    "OWN": "$EBROOTDEMO/x",
    "MODE": {"value": "fast", "pushenv": True},
}
COMPARED = [*PATHS, *VARIABLES, "LD_LIBRARY_PATH", "LIBRARY_PATH", "CMAKE_LIBRARY_PATH", "EBEXTSLISTDEMO"]


def demo(bt, **more):
    source = bt.source("demo.tar.gz", FILES)
    checks = {"files": ["bin/a"], "dirs": []}
    given = {"modextrapaths": PATHS, "modextravars": VARIABLES, "sanity_check_paths": checks}
    return bt.recipe(easyblock="Tarball", **source, **given | more)


def with_extension(bt):
    extension = ("part", "2.0", bt.source("part.tar.gz", {"part": ""}))
    return demo(bt, exts_list=[extension], exts_defaultclass="Tarball", exts_filter=("true", ""))


def after(bt, command, names, tool="lmod"):
    script = f"export HOME=/another; {command}; " + "; ".join(f'echo "${{{name}-unset}}"' for name in names)
    printed = bt.shell(script, tool).replace(str(bt.prefix), "").replace("::", ":")  # Lmod doubles an empty entry.
    return dict(zip(names, printed.splitlines(), strict=True))


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_a_module_sets_what_easybuilds_sets_and_bt_reads_that_one_alike(bt, syntax):
    theirs = Sandbox(bt.top / "theirs")
    eb(theirs, with_extension(theirs), f"--module-syntax={syntax}")
    bt("install", with_extension(bt), f"--module-syntax={syntax}")
    expected = after(theirs, "module load demo", COMPARED)
    assert expected["CACHE"] == "/another/.cache"
    assert after(bt, "module load demo", COMPARED) == expected
    for each in (bt, theirs):
        assert after(each, 'eval "$(bt env demo)"', COMPARED) == expected


@TOOLS
def test_the_systems_manuals_and_data_stay_in_sight_and_an_unload_restores_all(bt, syntax, tool):
    bt("install", demo(bt), f"--module-syntax={syntax}")
    names = ["MANPATH", "XDG_DATA_DIRS", "CACHE", "MODE"]
    assert after(bt, "module load demo", names, tool) == {
        "MANPATH": "/software/demo/1.0/share/man:",
        "XDG_DATA_DIRS": "/software/demo/1.0/share:/usr/local/share:/usr/share",
        "CACHE": "/another/.cache",
        "MODE": "fast",
    }
    if (syntax, tool) == ("Tcl", "lmod"):  # Lmod 8.6 restores no variable that any Tcl module file has pushed.
        names.remove("MODE")
    for start in ("true", "export MANPATH=/m XDG_DATA_DIRS=/usr/share:/d MODE=slow"):
        assert after(bt, f"{start}; module load demo; module unload demo", names, tool) == after(bt, start, names, tool)


@TOOLS
def test_the_systems_manuals_stay_until_the_last_module_is_unloaded(bt, syntax, tool):
    bt("install", demo(bt), demo(bt, name="other", modextravars={}), f"--module-syntax={syntax}")
    assert after(bt, "module load demo other; module unload demo", ["MANPATH", "XDG_DATA_DIRS"], tool) == {
        "MANPATH": "/software/other/1.0/share/man:",
        "XDG_DATA_DIRS": "/software/other/1.0/share:/usr/local/share:/usr/share",
    }


@TOOLS
def test_the_defaults_go_with_a_module_and_its_dependency(bt, syntax, tool):
    demo(bt, name="other", modextravars={})
    bt("install", demo(bt, dependencies=[("other", "1.0")]), f"--module-syntax={syntax}")
    assert set(after(bt, "module load demo; module unload demo", ["MANPATH", "XDG_DATA_DIRS"], tool).values()) == {
        "unset"
    }


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_module_spider_finds_an_extension(bt, syntax):
    bt("install", with_extension(bt), f"--module-syntax={syntax}")
    assert "demo/1.0" in bt.shell("module spider part/2.0 2>&1").partition("provided by")[2]


def test_the_root_of_a_package_from_the_host_is_written_into_a_variable(bt):
    bt(
        "install",
        bt.recipe(dependencies=[("Perl", "5")], modextravars={"P": "${EBROOTPERL}/bin/perl"}),
        "--use-host=Perl",
    )
    assert os.path.isfile(after(bt, "module load demo", ["P"])["P"])


@pytest.mark.parametrize("lib", ["lib", "lib64"])
def test_what_a_pth_file_names_can_be_imported(bt, lib):
    site = f"{lib}/python3.11/site-packages"
    files = {"bin/a": "", "lib/a": "", f"{site}/a.pth": "# Hello.\nmore\n", f"{site}/more/inner.py": "print('in')"}
    bt("install", bt.recipe(easyblock="Tarball", **bt.source("a.tar.gz", files)))
    printed = bt.shell("module load demo; python3 -B -c 'import inner'; echo $EBPYTHONPREFIXES")
    assert printed.split() == ["in", str(bt.software("demo/1.0"))]


def test_a_receipt_from_before_expansion_keeps_its_text_and_is_not_outdated(bt):
    path = bt.recipe(modextravars={"CACHE": "$HOME/x"})
    bt("install", path)
    receipt = json.loads((file := bt.software("demo/1.0/.bt/receipt.json")).read_text())
    del receipt["environment"]["expanded"], receipt["environment"]["pushed"]
    file.write_text(json.dumps(receipt))
    assert bt.json("plan", path)["packages"][0]["state"] == "installed"
    assert bt.json("env", "demo")["variables"]["CACHE"] == "$HOME/x"
    bt("install", path, "--module-only")
    assert after(bt, "module load demo", ["CACHE"]) == {"CACHE": "/another/x"}


@TOOLS
def test_a_footer_finds_the_prefix_as_root(bt, syntax, tool):
    footers = {"modluafooter": 'setenv("FOOT", pathJoin(root, "x"))', "modtclfooter": "setenv FOOT $root/x"}
    bt("install", bt.recipe(**footers), f"--module-syntax={syntax}")
    assert after(bt, "module load demo", ["FOOT"], tool) == {"FOOT": "/software/demo/1.0/x"}


def test_a_search_path_has_real_directories_with_something_to_find(bt):
    commands = ["cd %(installdir)s && mkdir -p lib64 bin/sub empty && touch lib64/a bin/sub/a"]
    bt("install", bt.recipe(postinstallcmds=commands, modextrapaths={"OTHER": ["empty", "lib"]}))
    found = after(bt, "module load demo", ["LD_LIBRARY_PATH", "OTHER", "PATH"])
    assert "demo" not in found.pop("PATH")
    assert set(found.values()) == {"/software/demo/1.0/lib64"}
