"""Sources that meet in one directory, and trees of any depth."""

import io
import os
import tarfile
import zipfile

import pytest
from support.sandbox import WITHOUT_ROOT, sha256, tarball


def tar_of(*members):
    """Each member is a name, a type, and its text, the target of its link or the mode of its folder."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, kind, value in members:
            member, data = tarfile.TarInfo(name), b""
            member.type = kind
            if kind == tarfile.REGTYPE:
                data = value.encode()
                member.size = len(data)
            elif kind == tarfile.DIRTYPE:
                member.mode = value
            else:
                member.linkname = str(value)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def file(name, text="new"):
    return name, tarfile.REGTYPE, text


def link(name, target):
    return name, tarfile.SYMTYPE, target


def sources(bt, files):
    for name, data in files.items():
        (bt.sources / name).write_bytes(data)
    return {"sources": list(files), "checksums": list(map(sha256, files.values()))}


@pytest.fixture
def outside(bt):
    (folder := bt.top / "outside").mkdir()
    (folder / "x").write_text("precious")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"x": "precious"}
    assert (folder / "x").stat().st_nlink == 1


@pytest.fixture
def links_out(outside):
    members = [link("top/data", outside), link("top/chain", "data"), link("top/x", outside / "x")]
    return tar_of(*members, link("top/up", "../" * 30 + str(outside)), link("x", outside / "x"))


@pytest.mark.parametrize("path", ["top/data/x", "top/chain/x", "top/up/x", "top/data/more/y", "top/x"])
@pytest.mark.parametrize("pack", [lambda files: tarball(files, top=""), zip_of], ids=["tar", "zip"])
def test_a_second_archive_replaces_a_link_that_leads_out(bt, links_out, path, pack):
    given = sources(bt, {"first.tar": links_out, "second": pack({path: "new"})})
    bt("install", bt.recipe(**given, postinstallcmds=[f"cp %(builddir)s/{path} %(installdir)s/seen"]))
    assert bt.software("demo/1.0/seen").read_text() == "new"


@pytest.mark.parametrize("easyblock", ["Tarball", "Binary"])
def test_a_components_single_file_replaces_a_link_of_another_component(bt, links_out, easyblock):
    first = {"easyblock": "Tarball", "skipsteps": ["install"], **sources(bt, {"first.tar": links_out})}
    second = {"easyblock": easyblock, "skipsteps": ["install"], **sources(bt, {"x": b"new"})}
    components = [("first", "1", first), ("second", "1", second)]
    bt("install", bt.recipe(components=components, postinstallcmds=["cp %(builddir)s/x %(installdir)s/seen"]))
    assert bt.software("demo/1.0/seen").read_text() == "new"


def test_a_hard_link_reaches_no_file_through_an_earlier_link(bt, links_out):
    second = tar_of(("top/hard", tarfile.LNKTYPE, "top/data/x"))
    path = bt.recipe(**sources(bt, {"first.tar": links_out, "second.tar": second}))
    assert "second.tar cannot be unpacked: tar: top/hard: Cannot hard link" in bt("install", path, status=1).stderr


@pytest.mark.parametrize(
    "patch", [("x", "top/data"), ("x", "top/chain/y"), ("x", "top/up/a/"), ("x.patch", "top/data")]
)
def test_a_patch_is_refused_in_a_directory_that_a_link_takes_out(bt, outside, links_out, patch):
    (bt.cwd / patch[0]).write_text("--- /dev/null\n+++ y\n@@ -0,0 +1 @@\n+new\n")
    message = bt("install", bt.recipe(**sources(bt, {"first.tar": links_out}), patches=[patch]), status=1).stderr
    assert "a link takes it out of" in message
    assert f"to {outside}" in message


def test_a_copied_file_replaces_a_link_that_leads_out(bt, links_out):
    (bt.cwd / "x").write_text("new")
    given = sources(bt, {"first.tar": links_out})
    bt("install", bt.recipe(**given, patches=[("x", "top")], postinstallcmds=["cp top/x %(installdir)s/seen"]))
    assert bt.software("demo/1.0/seen").read_text() == "new"


def test_a_patch_that_is_a_link_in_an_archive_is_not_written_to(bt, outside):
    (bt.cwd / "fix.patch").write_bytes(tar_of(link("fix.patch", outside / "x")))
    assert "is not a patch" in bt("install", bt.package(patches=["fix.patch"]), status=1).stderr


def test_links_within_the_tree_are_followed_and_read_only_folders_are_added_to(bt):
    read_only = [("top", tarfile.DIRTYPE, 0o555), ("top/real", tarfile.DIRTYPE, 0o555)]
    first = tar_of(*read_only, file("top/real/a", "old"), link("top/in", "real"), link("top/round", "../top/real"))
    second = tar_of(file("top/in/a"), file("top/round/b"), ("top/more", tarfile.DIRTYPE, 0o555), file("top/more/c"))
    given = sources(bt, {"first.tar": first, "second.tar": second, "third.zip": zip_of({"top/in/d": "new"})})
    command = "(cat real/a real/b more/c real/d; echo; readlink in; stat -c %a more; ls -A ..) > %(installdir)s/seen"
    bt("install", bt.recipe(**given, postinstallcmds=[command]), through=WITHOUT_ROOT)
    assert bt.software("demo/1.0/seen").read_text().split() == ["newnewnewnew", "real", "555", "top"]
    assert os.listdir(bt.prefix / "build") == []


@pytest.mark.parametrize("depth", [201, 1100, 2500])
@pytest.mark.parametrize("pack", [lambda files: tarball(files, top=""), zip_of], ids=["tar", "zip"])
def test_an_archive_past_the_limit_of_depth_is_refused_and_leaves_nothing(bt, pack, depth):
    path = bt.recipe(easyblock="Tarball", **sources(bt, {"deep": pack({"d/" * depth + "x": "new"})}))
    assert "deep is refused: its folders are nested deeper than the limit of 200" in bt(path, status=2).stderr
    bt("clean")
    assert os.listdir(bt.prefix / "build") == []


def test_an_archive_at_the_limit_of_depth_installs_and_uninstalls(bt):
    given = sources(bt, {"deep.tar": tarball({"d/" * 200 + "x": "new", "y": ""}, top="")})
    bt("install", bt.recipe(easyblock="Tarball", sanity_check_paths={"files": ["y"], "dirs": []}, **given))
    assert bt.software("demo/1.0/" + "d/" * 200 + "x").read_text() == "new"
    bt("uninstall", "demo")
    assert not bt.software("demo/1.0").exists()


def test_a_build_directory_of_any_depth_is_removed(bt):
    deep = "d/" * 1100
    bt(
        "install",
        bt.recipe(postinstallcmds=[f"mkdir -p {deep} && cd {deep} && mkdir -p {deep} && chmod 0 d ."]),
        through=WITHOUT_ROOT,
    )
    assert os.listdir(bt.prefix / "build") == []
