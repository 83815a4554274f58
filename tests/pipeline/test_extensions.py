"""Extensions are built side by side, with the result of the listed order."""

import json
import signal

import pytest
from support.kernels import kernel_with
from support.sandbox import gate, is_alive, let_through, reached, sha256, wait_for
from support.script_bundles import builds, bundle, extension, installed, until


def log_of(bt):
    return bt("log", "demo").stdout


def test_extensions_and_their_checks_run_at_the_same_time(bt):
    def meeting(name, other):
        check = f"touch {bt.top}/{name}.checks; {until(bt.top / f'{other}.checks')}"
        script = f"touch {bt.top}/{name}; {until(bt.top / other)}; cp check $TO/scripts/{name}.check"
        return extension(bt, name, script, files={"check": check})

    bt("install", bundle(bt, meeting("a", "b"), meeting("b", "a")))
    assert builds(bt) == ["a", "b"]
    assert (bt.top / "a.checks").exists()


@pytest.mark.parametrize(("parallel", "parameters"), [(1, {}), (4, {"maxparallel": 1})])
def test_no_more_run_at_once_than_there_are_slots(bt, parallel, parameters):
    alone = f"mkdir {bt.top}/busy; sleep 0.1; rmdir {bt.top}/busy"
    bt("install", bundle(bt, *(extension(bt, name, alone) for name in "abc"), **parameters), f"--parallel={parallel}")
    assert builds(bt) == ["a", "b", "c"]


def test_a_build_that_missed_an_undeclared_earlier_extension_is_done_again(bt):
    slow = extension(bt, "tool", until(bt.top / "looked"))
    bt("install", bundle(bt, slow, extension(bt, "user", f"touch {bt.top}/looked", uses="tool")))
    assert installed(bt)["user"] == ["user-1", "tool-1"]
    assert builds(bt) == ["tool", "user", "user"]


def test_a_build_never_sees_a_later_extension_and_a_later_file_wins(bt):
    script = f"{until(bt.top / 'after')}; look late >> made; echo early > $TO/scripts/shared"
    late = extension(bt, "late", "echo late > $TO/scripts/shared")
    after = extension(bt, "after", f"touch {bt.top}/after", needs="late")
    bt("install", bundle(bt, extension(bt, "early", script), late, after))
    assert installed(bt) == {
        "early": ["early-1", "no late"],
        "late": ["late-1"],
        "after": ["after-1", "late-1"],
        "shared": ["late"],
    }
    assert builds(bt).count("early") == 1


def test_a_file_that_several_extensions_add_to_is_whole_also_after_an_edit(bt):
    def adding(name):
        return extension(bt, name, "echo $NAME >> $TO/scripts/index")

    bt("install", bundle(bt, adding("b"), adding("c")))
    assert installed(bt)["index"] == ["b", "c"]
    bt("install", bundle(bt, adding("a"), adding("b"), adding("c")))
    assert installed(bt)["index"] == ["a", "b", "c"]


def test_a_command_that_searches_the_build_directory_finds_every_extensions_sources(bt):
    commands = ["find %(builddir)s -name made | wc -l > %(installdir)s/count"]
    bt("install", bundle(bt, extension(bt, "a"), postinstallcmds=commands))
    bt("install", bundle(bt, extension(bt, "a"), extension(bt, "b"), postinstallcmds=commands))
    assert bt.software("demo/1.0/count").read_text() == "2\n"


def test_a_failure_for_the_lack_of_an_earlier_extension_does_not_count(bt):
    script = f"test -e $EBROOTDEMO/scripts/tool || {{ touch {bt.top}/failed; echo 'x.c:1:1: error: no tool'; false; }}"
    bt("install", bundle(bt, extension(bt, "tool", until(bt.top / "failed")), extension(bt, "user", script)))
    assert "error: no tool" not in log_of(bt)


def test_no_file_names_the_tree_that_it_was_built_in_or_with(bt):
    slow = extension(bt, "slow", until(bt.top / "borrowed"))
    borrower = extension(bt, "borrower", f"echo $SCRIPTS >> made; touch {bt.top}/borrowed", needs="base")
    bt("install", bundle(bt, slow, extension(bt, "base"), borrower, extension(bt, "own", "echo $TO >> made")))
    assert installed(bt)["borrower"][-1] == str(bt.software("demo/1.0/scripts"))
    assert installed(bt)["own"][-1] == str(bt.software("demo/1.0"))


@pytest.mark.parametrize(
    "options",
    [
        {"preinstallopts": "true &&"},
        {"configopts": "&& touch %(installdir)s/mark"},
        {"buildopts": "-I%(builddir)s/a/src"},
        {"easyblock": "ChangedScript"},
        {"files": {"needs-prefix": ""}},
    ],
    ids=["own commands", "a command after its options", "another's directory", "a subclass", "its easyblock"],
)
def test_where_the_order_cannot_be_known_an_extension_is_built_in_the_prefix_in_its_turn(bt, options):
    middle = extension(bt, "b", "echo $TO >> made; ls $TO/scripts >> made", **options)
    bt("install", bundle(bt, extension(bt, "a", "sleep 0.2"), middle, extension(bt, "c", uses="b")))
    assert installed(bt)["c"] == ["c-1", "b-1", str(bt.software("demo/1.0")), "a"]


def test_step_hooks_see_each_extension_in_the_prefix_in_the_listed_order(bt):
    (bt.top / "hooks.py").write_text(
        "def after_step(step, build):\n"
        "    if build.is_extension and step == 'install':\n"
        "        build.run(f'echo $(ls {build.prefix}/scripts) >> {build.prefix}/seen')\n"
    )
    bt("install", bundle(bt, extension(bt, "a", "sleep 0.2"), extension(bt, "b")), f"--hooks={bt.top}/hooks.py")
    assert bt.software("demo/1.0/seen").read_text() == "a\na b\n"


def test_an_edit_builds_only_what_changed_and_what_was_built_with_that(bt):
    users = [extension(bt, "declares", needs="base"), extension(bt, "finds", uses="declares")]
    others = [extension(bt, "other", "ln -s other $TO/scripts/link; mkdir $TO/empty"), extension(bt, "gone")]
    bt("install", bundle(bt, extension(bt, "base"), *users, *others)), builds(bt)
    written = bt.software("demo/1.0/scripts/other").stat().st_mtime_ns
    done = bt("install", bundle(bt, extension(bt, "base", version="2"), *users, others[0]))
    assert builds(bt).count("other") == 0
    assert "reused 1 of 4 extensions" in done.stderr
    assert installed(bt)["finds"] == ["finds-1", "declares-1", "base-2"]
    assert sorted(installed(bt)) == ["base", "declares", "finds", "link", "other"]
    assert bt.software("demo/1.0/scripts/other").stat().st_mtime_ns == written
    assert bt.software("demo/1.0/scripts/link").is_symlink()
    assert bt.software("demo/1.0/empty").is_dir()
    bt("verify")


@pytest.mark.parametrize("setting", [{}, {"BT_MOUNT_NAMESPACE": "0"}, {"BT_READ_ONLY_INSTALLDIR": "1"}], ids=str)
def test_adding_or_removing_what_a_build_looked_for_builds_it_again(bt, setting):
    bt.env |= setting
    rest = [extension(bt, "user", uses="tool"), extension(bt, "other")]
    bt("install", bundle(bt, *rest)), builds(bt)
    bt("install", bundle(bt, extension(bt, "tool"), *rest))
    assert (builds(bt), installed(bt)["user"]) == (["tool", "user"], ["user-1", "tool-1"])
    bt("install", bundle(bt, *rest))
    assert (builds(bt), installed(bt)["user"]) == (["user"], ["user-1", "no tool"])


def test_a_build_borrows_a_reused_extension_and_sees_nothing_else_of_the_previous_install(bt):
    base, late = extension(bt, "base"), extension(bt, "late")
    bt("install", bundle(bt, base, late)), builds(bt)
    user = extension(bt, "user", f"touch {bt.top}/borrowed", needs="base", uses="late")
    bt("install", bundle(bt, extension(bt, "slow", until(bt.top / "borrowed")), base, user, late))
    assert (builds(bt), installed(bt)["user"]) == (["slow", "user"], ["user-1", "base-1", "no late"])


def test_extensions_that_were_built_in_the_prefix_are_reused_up_to_the_first_change(bt):
    a, b, c = (extension(bt, name, preinstallopts="true &&") for name in "abc")
    bt("install", bundle(bt, a, b, c)), builds(bt)
    bt("install", bundle(bt, a, extension(bt, "b", version="2", preinstallopts="true &&"), c))
    assert builds(bt) == ["b", "c"]
    assert installed(bt) == {"a": ["a-1"], "b": ["b-2"], "c": ["c-1"]}


@pytest.mark.parametrize("start", ["cp %(builddir)s/", "cp ../../", 'cp "%(builddir)s"/', "cp %(start_dir)s"])
def test_an_extension_is_not_reused_if_its_files_or_its_build_directory_are_needed_anew(bt, start):
    edited = extension(bt, "edited")
    kept = [edited, extension(bt, "reached"), extension(bt, "user", needs="edited")]
    commands = [f"{start}reached/src/made %(installdir)s/copy"]
    bt("install", bundle(bt, *kept, postinstallcmds=commands)), builds(bt)
    bt.software("demo/1.0/scripts/edited").write_text("by hand\n")
    bt("install", bundle(bt, *kept, extension(bt, "new"), postinstallcmds=commands))
    assert builds(bt) == ["edited", "new", "reached"]
    assert installed(bt)["edited"] == ["edited-1"]


def test_an_extension_finds_an_earlier_ones_build_directory_by_a_relative_path(bt):
    for version in "12":
        user = extension(bt, "b", version=version, postinstallcmds=["cp ../../a/src/made %(installdir)s/copy"])
        bt("install", bundle(bt, extension(bt, "a"), user))
    assert bt.software("demo/1.0/copy").read_text() == "a-1\n"


def test_a_new_check_or_anothers_easyblock_builds_no_extension_again(bt):
    a = extension(bt, "a")
    bt("install", bundle(bt, a)), builds(bt)
    more = {"enhance_sanity_check": True, "sanity_check_commands": ["true"], "exts_classmap": {"b": "Script"}}
    bt("install", bundle(bt, a, extension(bt, "b"), **more))
    assert builds(bt) == ["b"]


def test_a_default_option_builds_those_again_that_it_applies_to(bt):
    extensions = extension(bt, "a", configopts="--own"), extension(bt, "b")
    bt("install", bundle(bt, *extensions)), builds(bt)
    bt("install", bundle(bt, *extensions, exts_default_options={"configopts": "--new"}))
    assert builds(bt) == ["b"]


def test_a_file_and_a_directory_of_one_name_are_the_later_extensions_fault(bt):
    done = bt("install", bundle(bt, extension(bt, "a", "touch $TO/x"), extension(bt, "b", "mkdir $TO/x")), status=1)
    assert "in the extension b" in done.stderr
    assert "File exists" in done.stderr


@pytest.mark.parametrize("kernel", ["namespaces", "landlock", "neither"])
def test_extensions_are_reused_and_resumed_in_each_kind_of_sandbox(bt, kernel, tmp_path_factory):
    bt.through = kernel_with(kernel, tmp_path_factory.getbasetemp())
    (counted := bt.top / "builds").touch()
    bt.env["BT_SANDBOX_ALLOW"] = str(counted)  # The prefix is not among the allowed places, as at a site.
    kept = extension(bt, "a"), extension(bt, "b", preinstallopts="true &&")
    bt("install", bundle(bt, *kept, extension(bt, "gone")))
    bt("install", bundle(bt, *kept, extension(bt, "c"), extension(bt, "d", "false")), status=1)
    counted.write_text("")
    bt("install", bundle(bt, *kept, extension(bt, "c"), extension(bt, "d")), "--resume")
    assert (builds(bt), sorted(installed(bt))) == (["d"], ["a", "b", "c", "d"])


@pytest.mark.parametrize(("ending", "options"), [("true", []), ("false", ["--resume"])], ids=["edit", "resume"])
def test_a_file_that_a_build_aside_wrote_into_the_prefix_is_not_lost(bt, ending, options):
    straying = extension(bt, "a", "touch $EBROOTDEMO/stray")
    done = bt("install", bundle(bt, straying, extension(bt, "b", ending)), status=None)
    assert "one wrote 'stray' straight into the prefix" in done.stderr
    bt("install", bundle(bt, straying, extension(bt, "c")), *options)
    assert bt.software("demo/1.0/stray").exists()


def test_extensions_that_share_a_folder_through_the_link_lib64_are_reused(bt):
    both = [extension(bt, name, f"mkdir $TO/{name}; touch $TO/{name}/of-{name}") for name in ("lib", "lib64")]
    bt("install", bundle(bt, *both)), builds(bt)
    bt("install", bundle(bt, both[1]))
    assert (builds(bt), [path.name for path in bt.software("demo/1.0/lib").iterdir()]) == ([], ["of-lib64"])


def test_an_extensions_check_finds_its_build_directory(bt):
    checked = extension(bt, "a", sanity_check_commands=["cd %(builddir)s && test -e a/src/made"])
    bt("install", bundle(bt, checked))
    bt("install", bundle(bt, checked, extension(bt, "b")))
    assert builds(bt) == ["a", "a", "b"]


def test_a_rebuild_a_report_a_new_dependency_build_and_a_shared_parameter_build_everything(bt):
    def recipe(**more):
        return bundle(bt, extension(bt, "a"), extension(bt, "b"), dependencies=[("lib", "1.0")], **more)

    bt("install", bt.recipe("lib"), recipe()), builds(bt)
    bt("install", recipe(), "--rebuild")
    assert builds(bt) == ["a", "b"]
    bt("install", recipe(), f"--dump-test-report={bt.top}/report.md")
    assert builds(bt) == ["a", "b"]
    bt("install", "lib", "--rebuild"), bt("install", recipe())
    assert builds(bt) == ["a", "b"]
    bt("install", recipe(modextravars={"SHAPES": "builds"}))
    assert builds(bt) == ["a", "b"]


def test_an_install_from_a_binary_cache_lends_its_extensions_too(bt):
    a = extension(bt, "a")
    bt("install", bundle(bt, a)), bt("cache", "push", f"--to={bt.top}/cache"), bt("uninstall", "demo")
    assert bt.results("install", "demo", f"--binary-cache={bt.top}/cache") == {"demo/1.0": "restored"}
    bt("install", bundle(bt, a, extension(bt, "b")))
    assert builds(bt) == ["a", "b"]


def test_a_failed_edit_leaves_the_install_as_it_was(bt):
    bt("install", bundle(bt, extension(bt, "a"), extension(bt, "b")))
    bt("install", bundle(bt, extension(bt, "a"), extension(bt, "b", "false", version="2")), status=1)
    assert installed(bt) == {"a": ["a-1"], "b": ["b-1"]}
    bt("verify")


@pytest.mark.parametrize("parameters", [{}, {"components": [("part", "1", {"easyblock": "Bundle"})]}], ids=str)
def test_resume_goes_on_from_the_extension_that_failed(bt, parameters):
    first = [extension(bt, "a"), extension(bt, "b", preinstallopts="true &&"), extension(bt, "c")]
    bt("install", bundle(bt, *first, extension(bt, "d", "false"), **parameters), status=1), builds(bt)
    assert bt.json("shell", "demo")["directory"].endswith("/d/src")
    bt("install", bundle(bt, *first, extension(bt, "d", needs="c"), **parameters), "--resume")
    assert builds(bt) == ["d"]
    assert installed(bt) == {"a": ["a-1"], "b": ["b-1"], "c": ["c-1"], "d": ["d-1", "c-1"]}


def test_a_resumed_rebuild_takes_nothing_from_the_install(bt):
    path = bundle(bt, extension(bt, "a"), extension(bt, "b", f"test ! -e {bt.top}/broken", needs="a"))
    bt("install", path), (bt.top / "broken").touch()
    bt("install", path, "--rebuild", status=1), (bt.top / "broken").unlink(), builds(bt)
    bt("install", path, "--resume")
    assert builds(bt) == ["b"]


def test_keep_going_names_every_extension_that_fails_each_with_its_own_error(bt):
    first = extension(bt, "first", "echo 'FAIL: one test'; false")
    second = extension(bt, "second", "echo 'x.c:1:1: error: another cause'; false")
    path = bundle(bt, first, extension(bt, "user", needs="first"), second, extension(bt, "sound"))
    assert "second" not in bt("install", path, status=1).stderr
    done = bt("install", path, "--keep-going", "--json", status=1)
    entry = json.loads(done.stdout)["entries"][0]
    extensions = entry["outcome"]["extensions"]
    assert [each["result"] for each in extensions] == ["failed", "skipped", "failed", "built"]
    assert entry["diagnosis"]["first_error"]["text"] == "FAIL: one test"
    assert "first, second" in done.stderr
    assert "another cause" in done.stderr
    with open(entry["outcome"]["log"]) as file:
        log = file.read()
    stretches = [log[each["log_offset"] : each["log_end"]] for each in extensions]
    assert ["another cause" in each for each in stretches] == [False, False, True, False]
    assert "another cause" in bt("report", "show").stdout


def test_keep_going_names_every_extension_that_fails_its_check(bt):
    failing = [extension(bt, name, f"echo false > $TO/scripts/{name}.check") for name in "ab"]
    own = extension(bt, "c", sanity_check_commands=["false"])
    assert "3 extensions failed: a, b, c" in bt("install", bundle(bt, *failing, own), "--keep-going", status=1).stderr


def test_a_patch_that_fails_is_reported_for_its_extension(bt):
    (bt.cwd / "bad.patch").write_text("--- a/needs\n+++ b/needs\n@@ -1 +1 @@\n-not there\n+new\n")
    patched = extension(bt, "b", patches=["bad.patch"])
    patched[2]["checksums"].append(sha256((bt.cwd / "bad.patch").read_bytes()))
    done = bt("install", bundle(bt, extension(bt, "a"), patched), status=1)
    assert "in the extension b" in done.stderr
    assert "Hunk #1 FAILED" in done.stderr


def test_the_report_lists_the_slowest_extension_first(bt):
    slow = extension(bt, "slow", f"{until(bt.top / 'quick')}; sleep 1")
    bt("install", bundle(bt, extension(bt, "quick", f"touch {bt.top}/quick"), slow))
    report = bt("report", "show").stdout
    assert report.index("| `slow` |") < report.index("| `quick` |")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_build_of_an_extension_outlives_the_run(bt, number):
    process = bt.start("install", bundle(bt, *(extension(bt, name, gate(bt.top / name)) for name in "ab")))
    pids = [reached(bt.top / name) for name in "ab"]
    process.send_signal(number)
    wait_for(lambda: not any(map(is_alive, pids)))
    let_through(bt.top / "a"), let_through(bt.top / "b")
    assert bt.results("install", "demo") == {"demo/1.0": "built"}
