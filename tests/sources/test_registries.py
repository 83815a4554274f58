import json

from support.sandbox import sha256, tarball


def test_a_crate_comes_through_the_machines_cargo(bt, server):
    bt.with_tools()
    data = tarball({"Cargo.toml": '[package]\nname = "word"\nversion = "1.0.0"\n', "src/lib.rs": ""}, "word-1.0.0")
    entry = {"name": "word", "vers": "1.0.0", "deps": [], "cksum": sha256(data), "features": {}, "yanked": False}
    server.answers = {
        "/config.json": [json.dumps({"dl": f"{server.url}/files"}).encode()],
        "/wo/rd/word": [json.dumps(entry).encode()],
        "/files/word/1.0.0/download": [data],
    }
    (bt.home / ".cargo").mkdir()
    (bt.home / ".cargo/config.toml").write_text(
        f'[source.crates-io]\nreplace-with = "site"\n[source.site]\nregistry = "sparse+{server.url}/"\n'
    )
    path = bt.recipe(easyblock="Cargo", crates=[("word", "1.0.0")], checksums=[sha256(data)])
    assert bt.json("fetch", path, "--origins=cargo")["entries"][0]["outcome"]["sources"][0]["origin"] == "cargo"


def test_a_python_source_comes_from_the_index_that_pip_is_set_to_use(bt, server):
    data = tarball({"a": "b"})
    page = b'<a href="../../files/My_Pkg-1.0.tar.gz">My_Pkg-1.0.tar.gz</a>'
    server.answers = {
        "/simple/my-pkg/": [503, lambda handler: handler.reply(200, page, {"Content-Type": "text/html"})],
        "/files/My_Pkg-1.0.tar.gz": [data],
    }
    (bt.home / ".config/pip").mkdir(parents=True)
    (bt.home / ".config/pip/pip.conf").write_text(f"[global]\nindex-url = {server.url}/simple\nextra-index-url =\n")
    path = bt.recipe("My_Pkg", easyblock="PythonPackage", checksums=[sha256(data)], text="sources = [SOURCE_TAR_GZ]")
    assert bt.json("fetch", path, "--origins=pip")["entries"][0]["outcome"]["sources"][0]["origin"] == "pip"
    other = bt.recipe(
        "My_Pkg", "2.0", easyblock="PythonPackage", checksums=["0" * 64], text="sources = [SOURCE_TAR_GZ]"
    )
    assert "pip: no index has My_Pkg-2.0.tar.gz" in bt("fetch", other, "--origins=pip", status=3).stderr


def test_a_conda_package_comes_from_the_channel_that_conda_is_set_to_use(bt, server):
    data = tarball({"a": "b"})
    server.answers = {"/site/noarch/word-1.0.tar.gz": [data]}
    (bt.home / ".condarc").write_text(f"mirrored_channels:\n  site: ['{server.url}/site']\n")
    path = bt.recipe(source_urls=["conda:site/noarch"], sources=["word-1.0.tar.gz"], checksums=[sha256(data)])
    assert bt.json("fetch", path, "--origins=conda")["entries"][0]["outcome"]["sources"][0]["origin"] == "conda"
