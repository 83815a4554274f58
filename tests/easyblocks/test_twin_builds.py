"""A sample of acceptance/test_twin_builds.py, and proof that its comparison notices a difference."""

import pytest
from support import installs, linked
from support.base_tree import TREE
from support.differences import unexplained
from support.easybuild import eb
from support.sandbox import Sandbox
from support.twins import Twins

SAMPLE = ["utf8proc-2.9.0-GCCcore-13.2.0.eb", "Mako-1.2.4-GCCcore-13.2.0.eb"]
pytestmark = pytest.mark.xdist_group("twins")


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    top = tmp_path_factory.mktemp("twins")
    unconfined = Sandbox(top / "author").recipe("unconfined", postinstallcmds=[f"touch {TREE}/mark"])
    twins = Twins(top, [*SAMPLE, unconfined])
    twins.prepare()
    return twins


@pytest.mark.parametrize("recipe", SAMPLE)
def test_bt_installs_what_easybuild_installs(twins, recipe):
    assert twins.install("easybuild", recipe)["files"]
    assert unexplained("builds", twins.differences(recipe)) == []


def test_a_recipe_that_only_easybuild_builds_is_a_difference(twins):
    (found,) = unexplained("builds", twins.differences("unconfined-1.0.eb"))
    assert found.text.startswith("only EasyBuild builds it")
    assert "The sandbox refused a write" in twins.log("bt", "unconfined-1.0.eb").read_text()


def test_planted_differences_are_noticed(bt):
    bt("install", linked.library(bt))
    in_bin = "cd %(installdir)s/bin && "
    given = {"postinstallcmds": [f"{in_bin} ln -s hello hi && cp hello old && echo '#!/bin/sh' > run && chmod +x run"]}
    eb(bt, linked.program(bt, **given, modextravars={"ORDER": "a:b", "GONE": "yes"}))
    theirs = installs.observe(bt.prefix, "app/1.0")
    planted = {"postinstallcmds": [f"{in_bin} ln -s run hi && touch new && echo '#!/bin/bash' > run"]}
    recipe = linked.program(bt, **planted, modextravars={"ORDER": "b:a"})
    bt("install", recipe, "--rebuild", "--disable-rpath")
    found = installs.differences(theirs, installs.observe(bt.prefix, "app/1.0"))
    assert [each for each in found if "EBDEVEL" not in each] == [
        "file bin/hi: EasyBuild has link to hello, bt has link to run",
        "file bin/new: only bt has it (empty file)",
        "file bin/old: only EasyBuild has it (executable binary)",
        "file bin/run: EasyBuild has executable script for /bin/sh, bt has script for /bin/bash",
        f"binary bin/hello: library libword.so.1: EasyBuild has {bt.software('word/1.0/lib')}, bt has not found",
        "variable GONE: only EasyBuild has 'yes'",
        "variable ORDER: EasyBuild has the order a:b, bt has b:a",
    ]
