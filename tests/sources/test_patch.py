import pytest
from support.easybuild import eb
from support.sandbox import sha256

ADDING = "diff --git a/doc/new b/doc/new\nnew file mode 100644\n--- /dev/null\n+++ b/doc/new\n@@ -0,0 +1 @@\n+hello\n"
CHANGING = "--- a/README\n+++ b/README\n@@ -1 +1 @@\n-old\n+new\n"


def patched(bt, text, entry):
    (bt.top / "a.patch").write_text(text)  # EasyBuild cannot apply a patch with a space in its path.
    source = bt.source("demo.tar.gz", {"README": "old\n", "src/other": ""})
    source["checksums"].append(sha256(text.encode()))
    checked = {"files": ["README"], "dirs": []}
    return bt.recipe(easyblock="Tarball", folder=bt.top, patches=[entry], sanity_check_paths=checked, **source)


def test_a_patch_that_only_adds_files_needs_its_level_as_in_easybuild(bt):
    path = patched(bt, ADDING, "a.patch")
    assert "write ('a.patch', 1)" in bt("install", path, status=1).stderr
    with pytest.raises(AssertionError, match="patch level"):
        eb(bt, path)


@pytest.mark.parametrize(("text", "entry"), [(ADDING, ("a.patch", 1)), (ADDING + CHANGING, "a.patch")])
def test_an_added_file_lands_where_easybuild_puts_it(bt, text, entry):
    path = patched(bt, text, entry)
    eb(bt, path, f"--installpath={bt.top}/theirs")
    bt("install", path)
    for prefix in (bt.software("demo/1.0"), bt.top / "theirs/software/demo/1.0"):
        assert list(prefix.rglob("new")) == [prefix / "doc/new"]
