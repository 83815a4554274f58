"""An install is outdated when, and only when, a build would now make it otherwise."""

import json

import pytest
from support.linked import outdated
from support.sandbox import write_files

GCCCORE = {"name": "GCCcore", "version": "12.3.0"}
BLOCK = """from buildtool.build.api import EasyBlock
class Own(EasyBlock):
    def problems(self, recipe):
        import site_rules
        return site_rules.PROBLEMS
    def sanity_paths(self, build):
        return {}
"""


@pytest.mark.parametrize(
    ("then", "now", "reason"),
    [
        (["--filter-deps=make"], [], "it was built without make/1.0"),
        ([], ["--filter-deps=make"], "it was built with make/1.0, which is now left out"),
        (["--use-host=GCCcore,make"], [], "it was built with the host's make, not with make/1.0"),
        ([], ["--disable-rpath"], "the setting rpath changed"),
        (["--optarch=GENERIC"], [], "the setting optarch changed"),
        (["--keep-env=SITE_FLAGS"], [], "the setting keep-env changed"),
        (["--keep-env=MY_TOKEN,http_proxy", "--parallel=1", "--umask=027"], [], None),
    ],
)
def test_settings_that_shape_an_install(bt, then, now, reason):
    bt.env |= {"BT_USE_HOST": "GCCcore", "SITE_FLAGS": "-x", "MY_TOKEN": "abcdefgh", "http_proxy": "http://localhost:1"}
    bt.recipe("make")
    path = bt.package(toolchain=GCCCORE, dependencies=[("make", "1.0", "", True)])
    bt("install", path, *then)
    assert outdated(bt, *then) == {}
    assert list(outdated(bt, *now).values()) == ([reason] if reason else [])
    assert bt.results("install", path, *now)["hello/1.0-GCCcore-12.3.0"] == ("built" if reason else "present")


def test_the_gpu_targets_count_where_they_are_declared(bt):
    bt(
        "install",
        bt.recipe(modextravars={"FOR": "%(cuda_cc_cmake)s"}),
        bt.recipe("plain"),
        "--cuda-compute-capabilities=8.0,9.0",
    )
    assert outdated(bt) == outdated(bt, "--cuda-compute-capabilities=9.0,8.0") == {}
    assert outdated(bt, "--cuda-compute-capabilities=9.0") == {
        "demo/1.0": "the setting cuda-compute-capabilities changed"
    }


def test_the_version_of_what_came_from_the_host_counts(bt):
    def tool(version):
        write_files(bt.top, {"bin/tool": f"#!/bin/sh\necho tool {version}\n"}), (bt.top / "bin/tool").chmod(0o755)

    bt.env |= {"BT_USE_HOST": "tool", "PATH": f"{bt.top}/bin:{bt.env['PATH']}"}
    tool("1.1"), bt("install", bt.recipe(dependencies=[("tool", "1.0")])), tool("1.2")
    assert outdated(bt) == {"demo/1.0": "the host's tool was 1.1, and is now 1.2"}
    (bt.top / "bin/tool").unlink()  # Another node may lack it, and cannot tell.
    assert outdated(bt) == {}


def test_hooks_on_steps_count_by_their_content(bt):
    hooks = bt.cwd / "hooks.py"
    hooks.write_text("def on_parse(values): pass\n")
    bt("install", bt.recipe())
    assert outdated(bt, "--hooks", hooks) == {}
    hooks.write_text("def after_step(step, build): (build.prefix / 'site').write_text('one')\n")
    bt("install", "demo", "--hooks", hooks)
    hooks.write_text(hooks.read_text().replace("one", "two"))
    assert outdated(bt, "--hooks", hooks) == {"demo/1.0": "the hooks changed"}


def test_a_sites_easyblock_counts_with_what_it_imports(bt):
    write_files(bt.top, {"blocks/own.py": BLOCK, "lib/site_rules.py": "PROBLEMS = []\n"})
    bt.env |= {"BT_INCLUDE_EASYBLOCKS": str(bt.top / "blocks"), "PYTHONPATH": str(bt.top / "lib")}
    bt("install", bt.recipe(easyblock="Own"), bt.recipe("other")), bt("plan", "demo", "--rebuild")
    write_files(bt.top, {"lib/site_rules.py": "PROBLEMS = [('name', 'the site forbids it')]\n"})
    assert outdated(bt) == {"demo/1.0": "the easyblock Own changed"}
    assert "the site forbids it" in bt("plan", "demo", "--rebuild", status=2).stderr


def test_the_order_of_a_dictionary_does_not_count(bt):
    bt("install", bt.recipe(modextravars={"A": "1", "B": "2"}))
    assert bt.results("install", bt.recipe(modextravars={"B": "2", "A": "1"})) == {"demo/1.0": "present"}


def test_the_recipe_is_found_from_any_directory_or_that_is_said(bt):
    bt("install", bt.recipe())
    path = bt.recipe(modextravars={"A": "1"})
    assert outdated(bt, cwd=bt.home) == {"demo/1.0": "modextravars changed"}
    path.unlink()
    said = bt("list", "--outdated").stderr
    assert "demo/1.0: it cannot be known whether its recipe has changed" in said
    assert "nothing is outdated" not in said


def test_a_moved_tree_is_neither_intact_nor_used_until_it_is_rebuilt(bt):
    bt.package()
    bt("install", bt.recipe(dependencies=[("hello", "1.0")]))
    (bt.top / "link").symlink_to(bt.prefix)
    assert outdated(bt, f"--prefix={bt.top}/link") == {}
    old, bt.prefix = bt.prefix, bt.prefix.rename(bt.top / "moved")
    bt.env["BT_PREFIX"] = str(bt.prefix)
    for command, status in (("verify", 1), ("env", 2), ("install", 2), ("test", 2)):
        done = bt(command, "demo", status=status)
        assert f"was built for {old}/software/" in done.stdout + done.stderr
    bt("install", "demo", "--rebuild-outdated")
    assert bt.shell("module load demo; hello") == "hello\n"


def test_a_tool_that_is_removed_and_comes_back_as_it_was_changes_nothing(bt):
    bt.recipe("tool")
    bt("install", bt.recipe(builddependencies=[("tool", "1.0")])), bt("uninstall", "--unused")
    assert outdated(bt) == {}
    bt("install", "tool")
    assert outdated(bt) == {}
    bt("install", "tool", "--rebuild")
    assert outdated(bt) == {"demo/1.0": "tool/1.0 was rebuilt after it"}


def test_packages_for_the_hosts_python_are_not_loaded_beside_another(bt):
    site = "%(installdir)s/lib/python%(pyshortver)s/site-packages"
    commands = [f"mkdir -p {site} && touch {site}/a.py"]
    bt("install", bt.recipe("package", allow_system_deps=[("Python", "3")], postinstallcmds=commands))
    version = json.loads(bt.software("package/1.0/.bt/receipt.json").read_text())["host"][0]["version"]
    for python, status in (("3.4.1", 2), (version, 0)):
        bt.recipe("Python", python)
        said = bt("plan", bt.recipe(dependencies=[("package", "1.0"), ("Python", python)]), status=status).stderr
        assert ("package/1.0 was built for the host's Python" in said) == bool(status)
