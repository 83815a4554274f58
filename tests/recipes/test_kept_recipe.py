"""The recipe that is kept in a prefix builds the same again."""

import shutil

import pytest

SOURCES = "easyblock = 'Tarball'\nsources = [SOURCE_TAR_GZ]\n"
COMPONENT = (
    "('demo', version, {'easyblock': 'Tarball', 'start_dir': 'src', 'sources': [SOURCE_TAR_GZ], 'checksums': %s})"
)


@pytest.mark.parametrize(
    "text",
    [
        SOURCES + "checksums = ['OLD']",
        SOURCES + "checksums = [{'demo-1.0.tar.gz': 'OLD'}]",
        SOURCES + f"checksums = [('{'0' * 64}', 'OLD')]",
        SOURCES + "local_sums = ['OLD']\nchecksums = local_sums",
        "easyblock = 'Bundle'\ncomponents = [%s]" % (COMPONENT % "['OLD']"),
        "easyblock = 'Bundle'\nlocal_sums = ['OLD']\ncomponents = [%s]" % (COMPONENT % "local_sums"),
    ],
)
def test_the_recipe_of_a_tried_version_has_that_versions_checksum(bt, text):
    old, new = (bt.source(f"demo-{each}.tar.gz", {"which": each})["checksums"][0] for each in ("1.0", "2.0"))
    paths = {"files": ["which"], "dirs": []}
    path = bt.recipe(easyblock=None, text=text.replace("OLD", old), sanity_check_paths=paths)
    bt("install", path)
    assert bt.software("demo/1.0/.bt/demo-1.0.eb").read_text() == path.read_text()
    bt("install", path, "--try-software-version=2.0")
    kept = shutil.copy(bt.software("demo/2.0/.bt/demo-2.0.eb"), bt.top)
    assert new in bt.software("demo/2.0/.bt/demo-2.0.eb").read_text()
    bt("uninstall", "demo/2.0")
    assert bt.results("install", kept) == {"demo/2.0": "built"}
    assert bt.software("demo/2.0/which").read_text() == "2.0"
