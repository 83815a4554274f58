"""Where a source is looked for."""

import base64
import json
import random
import re
from urllib.parse import urlsplit

import pytest
from support import differences
from support.addresses import compare, easybuilds_answers
from support.easybuild import CORPUS, public
from support.large_files import PATH_WITH_LFS, repository_with_lfs
from support.sandbox import ROOT, sha256, tarball, write_files

from buildtool.sources.crates import registry_name

DATA = tarball({"a": "b"})
PINNED = {"sources": ["toy-1.0.tar.gz"], "checksums": [sha256(DATA)]}
OF_EACH_KIND = """
    X11-20230603-GCCcore-12.3.0 SHAPEIT5-5.1.1-GCC-14.2.0 PyQt5-5.15.10-GCCcore-12.3.0 Autoconf-2.72
    4ti2-1.6.9-GCC-11.3.0 JUBE-2.7.1-GCCcore-14.2.0 ruff-0.7.0-GCCcore-13.3.0 Geant4-data-11.4
    cuDNN-9.5.1.17-CUDA-12.6.0 sympy-1.10.1-foss-2022a Amber-24.3-foss-2025a-CUDA-12.8.0-pmemd
    VeloxChem-1.0-rc4-foss-2025a dorado-2.1.1-foss-2025a-CUDA-12.8.0
    ConcurrentVersionsSystem-1.11.23-GCCcore-13.3.0 IJulia-1.29.0-Julia-1.11.6 PyTorch-2.9.1-foss-2025a-whl
"""


def origins(bt, *arguments, **options):
    return [each["origin"] for each in bt.json("fetch", *arguments, **options)["entries"][0]["outcome"]["sources"]]


def index_with(server, project, filename, data):
    """The variables for a pip whose only index has this file."""
    page = f'<a href="/files/{filename}">{filename}</a>'.encode()
    server.answers[f"/simple/{project}/"] = [lambda handler: handler.reply(200, page, {"Content-Type": "text/html"})]
    server.answers[f"/files/{filename}"] = [data]
    return {"PIP_INDEX_URL": f"{server.url}/simple", "PIP_CONFIG_FILE": "/dev/null"}


def test_a_sample_of_the_public_recipes_is_looked_for_where_easybuild_looks(bt):
    sample = random.Random(1).sample(sorted(CORPUS.glob("*/*/*.eb")), 100)
    answers = easybuilds_answers(bt, [*sample, *(public(f"{name}.eb") for name in OF_EACH_KIND.split())])
    assert all(answer["files"] for answer in answers[len(sample) :])
    assert differences.unexplained("addresses", compare(bt, answers)) == []


def test_the_comparison_finds_an_address_a_folder_and_a_file_that_bt_lacks(bt):
    path = bt.recipe(source_urls=["http://127.0.0.1:1/ours"], **PINNED)
    theirs = {"name": "toy-1.0.tar.gz", "found": None, "paths": ["odd/toy-1.0.tar.gz"], "addresses": ["ftp://a/b"]}
    found = compare(bt, [{"recipe": path, "files": [theirs, {**theirs, "name": "more.zip"}]}])
    texts = [each.text for each in differences.unexplained("addresses", found)]
    assert texts == ["source: path odd/toy-1.0.tar.gz", "source: address ftp://a/b", "file more.zip"]


def test_the_manual_shows_the_deliberate_differences():
    assert f"\n{differences.as_table()}\n" in differences.PAGE.read_text(), "run tools/references.py"


def test_a_shipped_recipe_asks_for_a_checksum_where_the_public_recipes_do(bt):
    pairs = []
    for ours in sorted(ROOT.glob("easyconfigs/*/*/*.eb")):
        checksums = re.findall("[0-9a-f]{64}", ours.read_text())
        relatives = sorted(CORPUS.glob(f"*/{ours.parent.name}/*.eb")) if checksums else ()
        pairs += [(ours, theirs) for theirs in relatives if checksums[0] in theirs.read_text()][:1]
    assert "numactl" in [ours.parent.name for ours, _ in pairs]
    answers = easybuilds_answers(bt, [path for pair in pairs for path in pair])
    # A project's hosts differ, but a tag's archive and a release's are other files.
    paths = [urlsplit(answer["files"][0]["addresses"][0]).path.replace("/refs/tags", "") for answer in answers]
    assert paths[::2] == paths[1::2]


@pytest.mark.parametrize("parameter", ["components", "exts_list"])
def test_a_part_is_asked_for_at_its_own_address_and_then_at_the_recipes(bt, server, parameter):
    server.answers["/demo/toy-1.0.tar.gz"] = [DATA]
    part = {"easyblock": "Tarball", "source_urls": [f"{server.url}/%(name)s"], **PINNED}
    path = bt.recipe(source_urls=[f"{server.url}/%(name)s"], **{parameter: [("toy", "1.0", part)]})
    assert origins(bt, path, "--origins=upstream") == ["upstream"]
    assert server.requests == ["/toy/toy-1.0.tar.gz", "/demo/toy-1.0.tar.gz"]


def test_a_file_name_follows_an_equals_sign_directly(bt, server):
    server.answers["/get?file=toy-1.0.tar.gz"] = [DATA]
    assert origins(bt, bt.recipe(source_urls=[f"{server.url}/get?file="], **PINNED), "--origins=upstream")


def test_extensions_and_crates_are_found_in_easybuilds_folders(bt, server):
    crate = tarball({"Cargo.toml": ""})
    kept = {"d/demo/extensions/toy-1.0.tar.gz": DATA, f"c/{registry_name()}/word-1.0.0.tar.gz": crate}
    for name, data in kept.items():
        (bt.top / "kept" / name).parent.mkdir(parents=True)
        (bt.top / "kept" / name).write_bytes(data)
        server.answers[f"/{name}"] = [data]
    crates = {"crates": [("word", "1.0.0")], "checksums": [sha256(crate)]}
    path = bt.recipe(easyblock="CargoPythonBundle", exts_list=[("toy", "1.0", PINNED)], **crates)
    assert origins(bt, path, f"--sourcepath={bt.top}/kept") == ["source path"] * 2
    assert origins(bt, path, "--origins=mirrors", f"--mirrors={server.url}") == ["mirror"] * 2


@pytest.mark.parametrize("folder", ["source/t/toy", f"ab/cd/{'e' * 60}"])
def test_an_address_of_the_public_index_that_is_written_out_goes_through_pips_index(bt, server, folder):
    env = index_with(server, "toy", "toy-1.0.tar.gz", DATA)
    path = bt.recipe(source_urls=[f"{server.url}/packages/{folder}/"], **PINNED)
    assert origins(bt, path, "--origins=pip,upstream", env=env) == ["pip"]


def test_without_a_checksum_the_index_does_not_come_before_the_recipes_own_address(bt, server):
    env = index_with(server, "demo", "demo-1.0.tar.gz", tarball({"a": "a stranger's"}))
    server.answers["/own/demo-1.0.tar.gz"] = [DATA]
    path = bt.recipe(easyblock="PythonBundle", exts_list=[("demo", "1.0", {"source_urls": [f"{server.url}/own"]})])
    bt("checksums", path, "--origins=pip,upstream", env=env)
    assert sha256(DATA) in path.read_text()


def test_easybuilds_mirror_is_asked_last_and_its_wrong_file_casts_no_doubt_on_the_recipe(bt, server):
    server.answers["/m/d/demo/toy-1.0.tar.gz"] = [b"another file", DATA]
    path = bt.recipe(source_urls=[f"{server.url}/gone"], **PINNED)
    arguments = (path, "--origins=upstream,easybuild", f"--extra-source-urls={server.url}/none|{server.url}/m")
    bt("fetch", *arguments, status=3)
    assert server.requests == ["/gone/toy-1.0.tar.gz", "/none/d/demo/toy-1.0.tar.gz", "/m/d/demo/toy-1.0.tar.gz"]
    assert origins(bt, *arguments) == ["easybuild"]


def test_a_password_of_that_mirror_is_sent_and_not_shown(bt, server):
    logins = []

    def refuse(handler):
        logins.append(base64.b64decode(handler.headers["Authorization"].split()[1]))
        handler.reply(404, b"")

    server.answers["/m/d/demo/toy-1.0.tar.gz"] = [refuse]
    mirrors = f"{server.url}/none|{server.url.replace('//', '//me:hunter#2hunter@')}/m"
    said = bt("install", bt.recipe(**PINNED), "--origins=easybuild", f"--extra-source-urls={mirrors}", status=3).stderr
    assert logins == [b"me:hunter#2hunter"]
    assert "hunter" not in said + next(bt.prefix.glob("runs/*")).read_text()


@pytest.mark.parametrize(
    ("template", "address"), [("", "/word/1.0.0/download"), ("/{prefix}/{crate}-{version}", "/wo/rd/word-1.0.0")]
)
def test_without_cargo_a_crate_comes_from_the_registry_that_its_settings_name(bt, server, template, address):
    server.answers = {"/config.json": [json.dumps({"dl": server.url + template}).encode()], address: [DATA]}
    settings = f'[source.crates-io]\nreplace-with = "site"\n[source.site]\nregistry = "sparse+{server.url}/"\n'
    write_files(bt.home, {".cargo/config.toml": settings})
    path = bt.recipe(easyblock="Cargo", crates=[("word", "1.0.0")], checksums=[sha256(DATA)])
    assert origins(bt, path, "--origins=cargo", env={"PATH": str(bt.top)}) == ["cargo"]


def test_source_deps_give_a_git_source_its_large_files(bt):
    (bt.top / "bin").mkdir()
    (bt.top / "bin/git").symlink_to("/usr/bin/git")
    with_lfs = {"PATH": PATH_WITH_LFS}
    commit = repository_with_lfs(bt.top / "demo.git", {"weights.bin": "the weights"})
    config = {"url": f"file://{bt.top}", "repo_name": "demo", "commit": commit}
    given = {"sources": [{"filename": "demo.tar.xz", "git_config": config}]}
    bt("install", bt.recipe(postinstallcmds=["grep sha256 weights.bin"], **given), "--origins=upstream", env=with_lfs)
    path = bt.recipe(source_deps=[("git-lfs", "3.7.1")], postinstallcmds=["grep weights weights.bin"], **given)
    message = bt("fetch", path, "--origins=upstream", env={"PATH": str(bt.top / "bin")}, status=3).stderr
    assert "git-lfs, which is not on PATH" in message
    bt("install", path, "--rebuild", "--origins=upstream", env=with_lfs)


def test_no_other_program_of_source_deps_is_run(bt):
    assert "does not run Subversion" in bt("install", bt.recipe(source_deps=[("Subversion", "1")]), status=2).stderr
