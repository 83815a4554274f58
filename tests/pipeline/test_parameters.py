from support.sandbox import HELLO

LIBRARY = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(w C)\n"
    "add_library(word SHARED w.c)\ninstall(TARGETS word)",
    "w.c": 'const char *word(void) { return "linked"; }',
}
USER = {**HELLO, "hello.c": "#include <stdio.h>\nconst char *word(void);\nint main(void) { puts(word()); }"}


def test_a_component_builds_on_those_before_it(bt):
    components = [
        ("word", "1", {**bt.source("word.tar.gz", LIBRARY, "word-1"), "easyblock": "CMakeMake"}),
        ("user", "2", {**bt.source("user.tar.gz", USER, "user-2"), "buildopts": "LIBS=-lword"}),
    ]
    specs = {"start_dir": "%(name)s-%(version)s"}
    bt("install", bt.recipe(components=components, default_easyblock="ConfigureMake", default_component_specs=specs))
    assert bt.shell(f"{bt.software('demo/1.0/bin/hello')}") == "linked\n"


def test_a_components_own_check_runs_when_asked_for(bt):
    options = {
        **bt.source("a.tar.gz", HELLO, ""),
        "easyblock": "ConfigureMake",
        "sanity_check_paths": {"files": ["gone"]},
    }
    bt("install", bt.recipe(components=[("a", "1", options)]))
    path = bt.recipe(components=[("a", "1", options)], sanity_check_all_components=True)
    assert "in the component a" in bt("install", path, status=1).stderr


def test_the_plan_looks_into_parts(bt):
    source = bt.source("a.tar.gz", HELLO)
    extensions = [
        ("numpy", "1", source),
        ("b", "1", {**source, "zipped_egg": True}),
        ("c", "1", {**source, "installopts": "%(nme)s"}),
    ]
    message = bt("plan", bt.recipe(easyblock="PythonBundle", exts_list=extensions), status=2).stderr
    for part in ("no easyblock EB_numpy", "does not implement 'zipped_egg'", "%(nme)s has no value"):
        assert part in message


def test_a_list_of_options_is_one_build_each_from_a_fresh_tree(bt):
    note = [f"; test ! -e hello && echo {word} >> {bt.top}/rounds" for word in ("static", "shared")]
    bt("install", bt.package(configopts=note, installopts=["", "&& touch %(installdir)s/second"]))
    assert (bt.top / "rounds").read_text().split() == ["static", "shared"]
    assert bt.software("hello/1.0/second").exists()
    uneven = bt.package(configopts=["a", "b"], buildopts=["a", "b", "c"])
    assert "differ in length" in bt("plan", uneven, status=2).stderr


def test_what_follows_the_install_step(bt):
    (bt.cwd / "late.patch").write_text(
        "--- a/bin/tool\n+++ b/bin/tool\n@@ -1,2 +1,2 @@\n #!/opt/bin/perl5.1 -w\n-print 1\n+print 2\n"
    )
    (bt.cwd / "extra.sh").write_text(f"#!/bin/sh\ntool > {bt.top}/tested\n")
    (bt.cwd / "extra.sh").chmod(0o755)
    path = bt.recipe(
        easyblock="Tarball",
        **bt.source(
            "a.tar.gz", {"bin/tool": "#!/opt/bin/perl5.1 -w\nprint 1\n", "bin/other": "#!/bin/sh\n", "lib/x": ""}
        ),
        postinstallpatches=["late.patch"],
        fix_perl_shebang_for=["bin/*"],
        postinstallmsgs=["Read the manual."],
        tests=["extra.sh"],
    )
    assert "demo/1.0: Read the manual." in bt("install", path).stderr
    assert bt.software("demo/1.0/bin/tool").read_text() == "#!/usr/bin/env perl\nprint 2\n"
    assert bt.software("demo/1.0/bin/other").read_text() == "#!/bin/sh\n"
    assert (bt.top / "tested").read_text() == "2"


def test_compute_capabilities_fill_their_templates(bt):
    path = bt.recipe(cuda_compute_capabilities=["7.0"], modextravars={"SM": "%(cuda_sm_space_sep)s %(cuda_cc_cmake)s"})
    bt("install", path, "--cuda-compute-capabilities=8.0,9.0")
    assert bt.json("env", "demo")["variables"]["SM"] == "sm_80 sm_90 80;90"


def test_each_step_runs_in_the_directory_that_recipes_count_on(bt):
    (bt.cwd / "a.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-one\n+two\n")
    tarball = {**bt.source("a.tar.gz", {"x": "one\n"}, "a-1"), "easyblock": "Tarball", "patches": [("a.patch", "a-1")]}
    copying = {**bt.source("b.tar.gz", {"sub/y": ""}, "b-1"), "easyblock": "MakeCp", "start_dir": "b-1/sub"}
    copying |= {"build_cmd": "true", "files_to_copy": ["sub/y"]}
    extension = ("My-Ext", "1", {**bt.source("c.tar.gz", {"z": ""}, "c-1"), "easyblock": "Tarball"})
    after = ["test -e z", "test -e %(builddir)s/MyExt/c-1/z"]
    bt(
        "install",
        bt.recipe(components=[("a", "1", tarball), ("b", "1", copying)], exts_list=[extension], postinstallcmds=after),
    )
    assert bt.shell("module load demo; cd $EBROOTDEMO; cat a-1/x y c-1/z") == "two\n"
    packed = bt.source("d.tar.gz", {"bin/d": ""}, "d-1")
    bt(
        "install",
        bt.recipe(
            "packed",
            easyblock="PackedBinary",
            install_cmd="cp -r d-1/bin %(installdir)s",
            sanity_check_paths={"files": ["bin/d"]},
            **packed,
        ),
    )
