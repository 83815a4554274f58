import pytest
from support.sandbox import HELLO, sha256

SCRIPT = "#!/bin/sh\necho hello\n"
CMAKE = "cmake_minimum_required(VERSION 3.13)\nproject(hello C)\nadd_executable(hello hello.c)\n"
HAS_HELLO = {"sanity_check_paths": {"files": ["bin/hello"], "dirs": []}}


def plain(bt, name, text):
    (bt.sources / name).write_text(text)
    return {"sources": [name], "checksums": [sha256(text.encode())]}


def test_makecp_copies_globs_directories_and_renamed_files(bt):
    files = {"config.mk": "", "doc/a.txt": "a", "NEWS": "n"}
    copies = [(["hel*o"], "bin"), "doc", (["NEWS changes"], "share")]
    bt("install", bt.package(files=files, easyblock="MakeCp", files_to_copy=copies))
    assert bt.shell("module load hello; hello; cd $EBROOTHELLO; cat doc/a.txt share/changes") == "hello\nan"


def test_a_file_to_copy_that_is_not_there_is_named(bt):
    path = bt.package(easyblock="MakeCp", with_configure=True, files_to_copy=["helo"])
    assert "matches 'helo'" in bt("install", path, status=1).stderr


def test_cmakemakecp_copies_from_the_build_and_the_source_tree(bt):
    copies = [(["hello"], "bin"), "hello.c"]
    bt("install", bt.package(files={"CMakeLists.txt": CMAKE}, easyblock="CMakeMakeCp", files_to_copy=copies))
    assert bt.shell("module load hello; hello; test -f $EBROOTHELLO/hello.c") == "hello\n"


@pytest.mark.parametrize("commands", [None, [("no", "false"), (r".*\.c", "$CC %%(source)s -o %%(target)s")]])
def test_cmdcp_runs_a_command_for_each_source(bt, commands):
    source = plain(bt, "hello.c", HELLO["hello.c"])
    bt(
        "install",
        bt.recipe(easyblock="CmdCp", cmds_map=commands, files_to_copy=[(["hello"], "bin")], **source, **HAS_HELLO),
    )
    assert bt.shell("module load demo; hello") == "hello\n"


@pytest.mark.parametrize("more", [{}, {"buildininstalldir": True, "unpack_options": "--strip-components=1"}])
def test_a_tarball_is_copied(bt, more):
    source = bt.source("demo.tar.gz", {"bin/hello": SCRIPT, "junk": ""})
    path = bt.recipe(easyblock="Tarball", preinstall_cmd="rm junk", **source, **HAS_HELLO, **more)
    bt("install", path)
    bt("install", path, "--rebuild")
    assert bt.shell("module load demo; hello; ls $EBROOTDEMO") == "hello\nbin\n"


def test_a_binary_is_made_runnable_and_put_on_the_path(bt):
    checks = {"sanity_check_paths": {"files": ["hello"], "dirs": []}}
    bt("install", bt.recipe(easyblock="Binary", **plain(bt, "hello", SCRIPT), **checks))
    assert bt.shell("module load demo; hello") == "hello\n"
    assert not bt.software("demo/1.0/hello").is_symlink()


@pytest.mark.parametrize("more", [{"dontcreateinstalldir": True}, {"staged_install": True}])
def test_an_installer_is_run(bt, more):
    make = "mkdir $1" if "dontcreateinstalldir" in more else "true"
    source = plain(bt, "setup.sh", f"#!/bin/sh -e\n{make}\nmkdir $1/bin\necho 'echo hello' > $1/bin/hello\n")
    path = bt.recipe(easyblock="Binary", install_cmd="./setup.sh %(installdir)s", **source, **HAS_HELLO, **more)
    bt("install", path)
    bt("install", path, "--rebuild")
    assert bt.software("demo/1.0/bin/hello").read_text() == "echo hello\n"


def test_packed_binaries_are_merged(bt):
    one, two = bt.source("a.tar.gz", {"bin/hello": SCRIPT}, "a"), bt.source("b.tar.gz", {"bin/other": SCRIPT}, "b")
    bt("install", bt.recipe(easyblock="PackedBinary", **{key: one[key] + two[key] for key in one}, **HAS_HELLO))
    assert bt.shell("module load demo; hello; other") == "hello\nhello\n"


@pytest.mark.parametrize(("syntax", "tool"), [("Lua", "lmod"), ("Tcl", "lmod"), ("Tcl", "modulecmd")])
def test_a_modulerc_is_a_second_name(bt, syntax, tool):
    bt.env["BT_MODULE_SYNTAX"] = syntax
    for version in ("11.0.2", "17.0.1"):
        bt.recipe("Java", version)
        bt.recipe("Java", version[:2], easyblock="ModuleRC", dependencies=[("Java", version)])
    app = bt.recipe("app", dependencies=[("Java", "11")], postinstallcmds=["test $EBVERSIONJAVA = 11.0.2"])
    bt("install", app, "Java-17.eb")
    assert bt.shell("module load app; echo $EBVERSIONJAVA", tool) == "11.0.2\n"
    assert bt.shell("module load Java/17; echo $EBROOTJAVA", tool) == f"{bt.software('Java/17.0.1')}\n"
    assert bt.results("install", "Java-17.eb") == {"Java/17": "present"}
    next((bt.prefix / "modules/all/Java").glob(".modulerc*")).unlink()
    assert bt.results("install", "Java-17.eb") == {"Java/17": "republished"}
