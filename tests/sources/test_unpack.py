import gzip
import io
import tarfile
import zipfile

import pytest
from support.sandbox import sha256, tarball

PATCH = """--- a/hello.c
+++ b/hello.c
@@ -2,3 +2,3 @@
 int main(void) {
-    puts("hello");
+    puts("patched");
     return 0;
"""


def with_source(bt, data, name="x.tar.gz", **parameters):
    (bt.sources / name).write_bytes(data)
    return bt.recipe(sources=[name], checksums=[sha256(data)], **parameters)


def zipped(name, mode=0o100755, system=3):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr, member.create_system = mode << 16, system
        archive.writestr(member, "#!/bin/sh\necho unpacked")
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        *(tarball({"run": "#!/bin/sh\necho unpacked"}, compression=each) for each in ("", "gz", "bz2", "xz")),
        zipped("top/run"),
    ],
    ids=["tar", "gz", "bz2", "xz", "zip"],
)
def test_any_archive_unpacks_whatever_its_name(bt, data):
    bt("install", with_source(bt, data, postinstallcmds=["./run"]))
    assert "\nunpacked\n" in bt("log").stdout


def test_a_zip_from_windows_has_no_executables_as_with_unzip(bt):
    bt("install", with_source(bt, zipped("top/run.bat", 0o100777, system=0), postinstallcmds=["ls -l run.bat"]))
    assert "\n-rw-" in bt("log").stdout


@pytest.mark.parametrize(
    "data", [tarball({"../../../../escaped": "x"}, top=""), zipped("../../../../escaped")], ids=["tar", "zip"]
)
def test_a_member_outside_its_directory_is_refused_by_name(bt, data):
    assert "its member '../../../../escaped' lies outside" in bt("install", with_source(bt, data), status=2).stderr
    assert not list(bt.top.rglob("escaped"))


def test_nothing_is_written_through_a_link(bt):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        link = tarfile.TarInfo("out")
        link.type, link.linkname = tarfile.SYMTYPE, str(bt.home)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("out/escaped"))
    assert "out/escaped" in bt("install", with_source(bt, buffer.getvalue()), status=1).stderr
    assert not (bt.home / "escaped").exists()


def test_an_archive_that_unpacks_without_end_is_refused(tmp_path, monkeypatch):
    from buildtool.base.errors import UsageError
    from buildtool.sources import unpack

    monkeypatch.setattr(unpack, "ALWAYS_ALLOWED_BYTES", 2**20)
    (tmp_path / "bomb").write_bytes(gzip.compress(bytes(2**25)))
    with pytest.raises(UsageError, match="more than its limit"):
        unpack.unpack(tmp_path / "bomb", "zeros.gz", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["bomb"]


def test_an_archive_cut_short_is_named(bt):
    assert "x.tar.gz cannot be unpacked" in bt("install", with_source(bt, tarball({"a": "b"})[:60]), status=1).stderr


@pytest.mark.parametrize(
    "text",
    [PATCH, PATCH.replace("a/", "").replace("b/", ""), "\ufeff" + PATCH, PATCH.rstrip(), PATCH.replace("\n", "\r\n")],
    ids=["p1", "p0", "mark", "no final newline", "CRLF"],
)
def test_a_patch_applies_however_it_was_saved(bt, text):
    (bt.cwd / "fix.patch").write_bytes(text.encode())
    bt("install", bt.package(patches=["fix.patch"]))
    assert bt.shell("module load hello; hello") == "patched\n"


def test_an_edited_patch_makes_the_install_outdated(bt):
    (bt.cwd / "fix.patch").write_text(PATCH)
    bt("install", bt.package(patches=["fix.patch"]))
    (bt.cwd / "fix.patch").write_text(PATCH.replace("patched", "again"))
    assert "fix.patch changed" in bt("install", "hello").stderr
    assert bt.shell("module load hello; hello") == "again\n"


def test_a_patch_that_does_not_fit_is_quoted(bt):
    (bt.cwd / "fix.patch").write_text(PATCH.replace('"hello"', '"other"'))
    message = bt("install", bt.package(patches=["fix.patch"]), status=1).stderr
    assert "failed in the patch step" in message
    assert "Hunk #1 FAILED" in message


def test_a_file_is_copied_and_an_extract_command_is_used(bt):
    (bt.cwd / "extra.txt").write_text("extra")
    (bt.sources / "blob").write_text("blob")
    source = {"filename": "blob", "extract_cmd": "mkdir -p top/a top/b && mv %s top/a"}
    commands = ['test "$(cat blob ../b/extra.txt)" = blobextra']
    path = bt.recipe(
        sources=[source],
        checksums=[sha256(b"blob")],
        patches=[("extra.txt", "b")],
        start_dir="a",
        postinstallcmds=commands,
    )
    assert bt.results("install", path) == {"demo/1.0": "built"}
    assert (bt.sources / "blob").exists()
