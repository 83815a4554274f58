"""What a site's easyblock can do with the build that it is handed."""

import json
import textwrap

import pytest

from buildtool.build.steps import Step
from buildtool.pipeline.steps import STEPS
from buildtool.recipes import parameters


def install_with(bt, body, *options, status=0, **recipe):
    """Install a recipe whose install step is `body`, and give what that left in `seen`."""
    (bt.cwd / "site.py").write_text(
        "import json\nfrom pathlib import Path\n"
        "from buildtool.build.api import EasyBlock, Step, cmake_options, configure_options\n"
        "class Site(EasyBlock):\n"
        "    def sanity_paths(self, build):\n        return {'files': ['seen']}\n"
        "    def check(self, build):\n"
        "        build.tell(f'checked with {[each.name for each in build.dependencies]}')\n"
        "    def install(self, build):\n"
        + textwrap.indent(textwrap.dedent(body), " " * 8)
        + "\n        (build.prefix / 'seen').write_text(json.dumps(seen, default=str))\n"
    )
    done = bt("install", bt.recipe(easyblock="Site", **recipe), "--include-easyblocks=site.py", *options, status=status)
    return done.stderr if status else json.loads((bt.software("demo/1.0") / "seen").read_text())


def test_a_commands_result_is_text_with_a_status(bt):
    body = """
        results = [build.run("echo yes"), build.run("echo no; exit 3", check=False)]
        results.append(build.run("sleep 30", check=False, seconds=0.1))
        seen = [[each.strip(), each.status, each.ok] for each in results]
    """
    assert install_with(bt, body) == [["yes", 0, True], ["no", 3, False], ["", -9, False]]


def test_a_command_that_takes_too_long_fails_the_build(bt):
    assert "did not end within 1 s: sleep 30" in install_with(bt, "build.run('sleep 30', seconds=1)", status=1)


def test_a_directory_and_variables_hold_for_one_command(bt):
    body = """
        (build.cwd / "below").mkdir()
        show = 'echo $(basename "$PWD") ${NEW-unset} ${LANG-unset}'
        seen = [build.run(show, cwd="below", env={"NEW": "1", "LANG": None}), build.run(show, cwd=build.prefix)]
        seen.append(build.run(show))
    """
    assert install_with(bt, body) == ["below 1 unset\n", "1.0 unset C\n", "build unset C\n"]


def test_the_configure_step_has_its_options_under_each_name(bt):
    body = "seen = [build.run('echo', step=step) for step in ('config', 'configure', Step.CONFIGURE)]"
    assert install_with(bt, body, preconfigopts="echo before;", configopts="after") == ["before\nafter\n"] * 3


def test_dependencies_tell_where_they_are_and_why_they_are_loaded(bt):
    bt.recipe("base", "3")
    bt.recipe("lib", "2", dependencies=[("base", "3")])
    bt.recipe("tool", "4")
    body = """
        seen = {"direct": [each.name for each in build.dependencies], "filtered": build.dependency("gone")}
        for each in map(build.dependency, ("base", "lib", "tool", "Perl")):
            seen[each.name] = [each.version, each.root, each.is_from_host, each.is_direct, each.is_build_only]
        seen["perl"] = build.run("perl -e 'printf q(%vd), $^V'")
    """
    needs = {"dependencies": [("lib", "2"), ("gone", "1"), ("Perl", "5")], "builddependencies": [("tool", "4")]}
    seen = install_with(bt, body, "--filter-deps=gone", "--use-host=Perl", **needs)
    assert seen.pop("Perl") == [seen.pop("perl"), "/usr", True, True, False]
    assert seen == {
        "direct": ["lib", "Perl", "tool"],
        "filtered": None,
        "base": ["3", str(bt.software("base/3")), False, False, False],
        "lib": ["2", str(bt.software("lib/2")), False, True, False],
        "tool": ["4", str(bt.software("tool/4")), False, True, True],
    }
    tested = bt("test", "demo", "--include-easyblocks=site.py", "--filter-deps=gone", "--use-host=Perl")
    assert "checked with ['lib', 'Perl']" in tested.stdout + tested.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            "cmake_options({'A': True, 'B': False, 'C': 0, 'D': Path('/a b'), 'E': ['x', 2], 'F': None, 'G': '$x'})",
            ["-DA=ON", "-DB=OFF", "-DC=0", "-DD=/a b", "-DE=x;2", "-DG=$x"],
        ),
        (
            "configure_options(features={'a': True, 'b': False, 'c': 1, 'd': None},"
            " packages={'e': True, 'f': False, 'g': Path('/a b')})",
            ["--enable-a", "--disable-b", "--enable-c=1", "--with-e", "--without-f", "--with-g=/a b"],
        ),
    ],
)
def test_typed_options_reach_a_command_as_one_word_each(bt, options, words):
    assert install_with(bt, f"seen = build.run('printf \"%s\\\\n\" ' + {options}).splitlines()") == words


def test_an_inner_build_installs_into_another_directory(bt):
    body = """
        with build.installing_into(build.build_dir / "inner"):
            build.run("touch", step="install")
        seen = [(build.build_dir / "inner/file").exists(), (build.prefix / "file").exists(), build.prefix]
    """
    assert install_with(bt, body, installopts="%(installdir)s/file") == [True, False, str(bt.software("demo/1.0"))]


def test_the_sites_resources_are_a_mapping(bt):
    assert install_with(bt, "seen = dict(build.resources)", "--resources=cpus=8,fpga=2") == {"cpus": "8", "fpga": "2"}


def test_the_steps_that_a_recipe_may_skip_are_those_of_the_table():
    assert [Step(name) for name in parameters.STEPS] == list(STEPS)
