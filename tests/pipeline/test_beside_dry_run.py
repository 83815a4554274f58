"""A sample of acceptance/test_commands.py: bt would run what EasyBuild's dry run shows."""

import pytest
from support import differences
from support.dry_run import selection, survey
from support.easybuild import public
from support.sandbox import Sandbox

from easyblocks.configuremake import ConfigureMake

OF_EACH_KIND = """
    4ti2-1.6.10-GCC-13.2.0 AGAT-1.4.0-GCC-12.3.0 Rust-1.65.0-GCCcore-11.3.0 TinyXML-2-11.0.0-GCCcore-13.3.0
    cage-0.2.1-GCCcore-14.3.0 cramjam-2.11.0-GCCcore-13.3.0 alleleCount-4.3.0-GCC-12.2.0
    2decomp-fft-2.0.4-foss-2025b luaposix-36.3-GCCcore-14.3.0 Bio-FeatureIO-1.6.905-GCCcore-12.3.0
    R-INLA-25.06.22-foss-2025a buildenv-default-foss-2025b
"""
PLAIN = {
    "easyblock": "ConfigureMake",
    "toolchain": {"name": "GCCcore", "version": "12.3.0"},
    "sources": ["demo-1.0.tar.gz"],
    "checksums": ["0" * 64],
    "builddependencies": [("binutils", "2.40")],
    "dependencies": [("bzip2", "1.0.8"), ("XZ", "5.4.2")],
    "configopts": "--with-a --b='c d'",
    "sanity_check_paths": {"files": ["bin/demo"], "dirs": []},
}


def unexplained(bt, keep, paths):
    packages = selection.planned(bt, paths)
    chosen = [each for each in packages.values() if each["file"] in {path.name for path in paths}]
    outcomes = survey.compare(bt, keep, packages, chosen)
    assert len(outcomes) == len(paths)
    assert sum(each.commands for each in outcomes) > len(paths)
    return differences.unexplained("commands", [each for outcome in outcomes for each in outcome.differences])


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """EasyBuild's answer for the plain recipe. It is found by the file's name, whatever the file then holds."""
    bt = Sandbox(tmp_path_factory.mktemp("plain"))
    assert unexplained(bt, bt.top / "keep", [bt.recipe(**PLAIN)]) == []
    return bt.top / "keep"


def test_a_sample_of_the_public_recipes_has_no_difference(bt):
    assert unexplained(bt, bt.top / "keep", [public(f"{name}.eb") for name in OF_EACH_KIND.split()]) == []


@pytest.mark.parametrize(
    ("planted", "line"),
    [
        ({"configopts": "--with-a --b=c d"}, "configure: ./configure: only EasyBuild passes --b=c d"),
        ({"start_dir": "src"}, "build: make: directory <build>/demo-1.0 in EasyBuild, <build>/demo-1.0/src in bt"),
        ({"maxparallel": 1}, "build: make: jobs 7 in EasyBuild, 1 in bt"),
        ({"runtest": "check"}, "test: only bt runs make check"),
        ({"toolchainopts": {"pic": True}}, "variables: only bt has -fPIC in CFLAGS"),
        ({"dependencies": PLAIN["dependencies"][::-1]}, "variables: PATH is in another order"),
        ({"modextravars": {"A": "b"}}, "module: only bt has setenv A b"),
        ({"sanity_check_paths": {"files": [], "dirs": ["lib"]}}, "sanitycheck: only EasyBuild wants files bin/demo"),
    ],
)
def test_the_comparison_finds_a_planted_difference(bt, answers, planted, line):
    assert line in [each.text for each in unexplained(bt, answers, [bt.recipe(**PLAIN | planted)])]


def test_the_comparison_finds_an_easyblock_that_leaves_out_a_command(bt, answers, monkeypatch):
    monkeypatch.setattr(ConfigureMake, "install", lambda self, build: None)
    found = unexplained(bt, answers, [bt.recipe(**PLAIN)])
    assert [each.text for each in found] == ["install: only EasyBuild runs make install"]


def test_the_same_command_in_other_words_is_no_difference(bt, answers):
    same = {"configopts": '--b=x  "--b=c d" --with-a', "buildopts": "-j 7"}
    assert unexplained(bt, answers, [bt.recipe(**PLAIN | same)]) == []
