import gzip

import pytest
from support.project import git
from support.sandbox import HELLO, gate, let_through, reached, sha256, tarball, wait_for

DATA = tarball(HELLO)
UPSTREAM = ("--origins", "upstream")


@pytest.fixture
def remote(bt, server):
    server.answers["/up/x.tar.gz"] = [DATA]
    return bt.package(sources=["x.tar.gz"], checksums=[sha256(DATA)], source_urls=[f"{server.url}/up"])


def test_a_fetched_source_serves_a_later_offline_build(bt, server, remote):
    assert bt.results("fetch", remote, *UPSTREAM) == {"hello/1.0": "fetched"}
    assert (bt.sources / "h/hello/x.tar.gz").read_bytes() == DATA
    assert not bt.software("hello").exists()
    bt("install", remote)
    assert server.requests == ["/up/x.tar.gz"]


def test_503_and_a_body_cut_short_are_retried(bt, server, remote):
    server.answers["/up/x.tar.gz"] = [503, lambda h: h.reply(200, DATA[:50], {"Content-Length": len(DATA)}), DATA]
    bt("fetch", remote, *UPSTREAM)
    assert len(server.requests) == 3


def test_a_tarball_that_is_labelled_gzip_encoded_keeps_its_bytes(bt, server, remote):
    server.answers["/up/x.tar.gz"] = [lambda handler: handler.reply(200, DATA, {"Content-Encoding": "gzip"})]
    bt("fetch", remote, *UPSTREAM)
    assert (bt.sources / "h/hello/x.tar.gz").read_bytes() == DATA


def test_a_mirrors_web_page_is_passed_over_and_not_kept(bt, server, remote):
    server.answers["/m/x.tar.gz"] = [b"<!DOCTYPE html><p>Log in"]
    record = bt.json("fetch", remote, "--origins=mirrors,upstream", f"--mirrors={server.url}/m")
    assert record["entries"][0]["outcome"]["sources"][0]["origin"] == "upstream"
    assert [path.read_bytes() for path in bt.sources.glob("by-checksum/*/*") if not path.suffix] == [DATA]


def test_one_sites_source_path_is_anothers_mirror(bt, remote):
    bt("fetch", remote, *UPSTREAM, "--sourcepath", bt.top / "theirs")
    assert bt.results("install", remote, "--origins=mirrors", "--mirrors", bt.top / "theirs") == {"hello/1.0": "built"}


def test_when_every_origin_fails_each_is_listed_without_its_password(bt, server, remote):
    server.answers["/up/x.tar.gz"] = [503]
    mirror = server.url.replace("//", "//me:hunter2hunter2@")
    message = bt("install", remote, "--origins=mirrors,upstream", "--mirrors", mirror, status=3).stderr
    assert "it does not have the file" in message
    assert "/up/x.tar.gz: HTTP 503 Service Unavailable (tried 6 times)" in message
    assert "not the recipe" in message
    assert "hunter2" not in message + next(bt.prefix.glob("runs/*")).read_text()


def test_a_wrong_checksum_points_at_the_recipe_and_gives_the_real_one(bt):
    message = bt("install", bt.package(checksums=["0" * 64]), status=2).stderr
    assert "hello-1.0.eb:7:15: no copy of hello-1.0.tar.gz has this checksum" in message
    assert sha256((bt.sources / "hello-1.0.tar.gz").read_bytes()) in message


def test_a_file_that_bt_did_not_write_is_never_replaced(bt, remote):
    (own := bt.sources / "h/hello/x.tar.gz").parent.mkdir(parents=True)
    own.write_bytes(b"the only copy")
    assert "it is left as it is" in bt("install", remote, *UPSTREAM).stderr
    assert own.read_bytes() == b"the only copy"


def test_a_repack_is_unpacked_by_content_and_does_not_take_the_originals_name(bt, server):
    server.answers["/x.tar.gz"] = [repack := tarball(HELLO, "other", "xz")]
    bt(
        "install",
        bt.package(sources=["x.tar.gz"], checksums=[(sha256(DATA), sha256(repack))], source_urls=[server.url]),
        *UPSTREAM,
    )
    assert not (bt.sources / "h/hello/x.tar.gz").exists()


def test_downloads_overlap_builds(bt, server):
    server.answers["/x.gz"] = [lambda handler: (reached(bt.top / "gate"), handler.reply(200, data))]
    data = gzip.compress(b"text")
    bt.recipe("first", postinstallcmds=[gate(bt.top / "gate")])
    bt.recipe(
        "second", dependencies=[("first", "1.0")], sources=["x.gz"], checksums=[sha256(data)], source_urls=[server.url]
    )
    process = bt.start("install", "second", *UPSTREAM)
    wait_for((bt.sources / "s/second/x.gz").exists)
    let_through(bt.top / "gate")
    assert process.wait() == 0


def test_a_git_source_is_pinned_by_its_commit_and_has_the_same_bytes_each_time(bt):
    (repository := bt.top / "demo.git").mkdir()
    git(repository, "init")
    for text in ("wanted", "later"):
        (repository / "file").write_text(text)
        git(repository, "add", ".")
        git(repository, "commit", "-m", text)
    config = {"url": f"file://{bt.top}", "repo_name": "demo", "commit": git(repository, "rev-parse", "HEAD~")}
    path = bt.recipe(sources=[{"filename": "demo.tar.xz", "git_config": config}], postinstallcmds=["grep wanted file"])
    bt("install", path, *UPSTREAM)
    bt("fetch", path, *UPSTREAM, "--sourcepath", bt.top / "again", umask=0o077)
    assert (bt.top / "again/d/demo/demo.tar.xz").read_bytes() == (bt.sources / "d/demo/demo.tar.xz").read_bytes()


def test_a_git_fetch_that_keeps_failing_is_the_surroundings_fault(bt, server):
    config = {"url": server.url, "repo_name": "demo", "commit": "abcdef12"}
    message = bt(
        "install", bt.recipe(sources=[{"filename": "d.tar.xz", "git_config": config}]), *UPSTREAM, status=3
    ).stderr
    assert "git exited with 128" in message
    assert "tried 6 times" in message


def test_a_checksum_left_over_from_the_last_version_does_not_install_that_version(bt, server):
    server.answers |= {"/x-1.0.tar.gz": [DATA], "/x-2.0.tar.gz": [tarball(HELLO, "newer")]}
    given = {"sources": ["x-%(version)s.tar.gz"], "checksums": [sha256(DATA)], "source_urls": [server.url]}
    bt("install", bt.package(version="1.0", **given), *UPSTREAM)
    message = bt("install", bt.package(version="2.0", **given), *UPSTREAM, status=2).stderr
    assert "the file with this checksum is x-1.0.tar.gz" in message
