"""A pull request's recipe gets no login and no local file from any origin. The user's own recipe is the control."""

import shutil

import pytest
from support.large_files import PATH_WITH_LFS, repository_with_lfs
from support.project import git
from support.sandbox import sha256, write_files

DIARY = "made up"


def test_easybuilds_mirror_is_asked_without_the_users_login(github, bt, server):
    logins = []

    def answer(handler):
        logins.append(handler.headers["Authorization"])
        handler.reply(200, DIARY.encode())

    server.answers["/d/demo/a.txt"] = [answer]
    (bt.home / ".netrc").write_text("machine 127.0.0.1 login bob password made-up-too\n")
    path = bt.recipe(sources=["a.txt"], checksums=["0" * 64])
    options = ("--origins=easybuild", f"--extra-source-urls={server.url}")
    bt("fetch", path, *options, status=3)
    said = github.bob("fetch", github.offer(path), *options, status=3).stderr
    assert [bool(login) for login in logins] == [True, False]
    assert sha256(DIARY.encode()) not in said


@pytest.mark.parametrize(
    ("origin", "name"), [("pip", "../diary"), ("pip", "%2e%2e%2fdiary"), ("easybuild", "../../../diary")]
)
def test_a_name_does_not_lead_out_of_a_local_mirror(github, bt, origin, name):
    write_files(bt.home, {"diary": DIARY, "mirror/offered": DIARY, "mirror/d/demo/offered": DIARY})
    bt.env |= {"BT_ORIGINS": origin, "BT_EXTRA_SOURCE_URLS": f"{bt.home}/mirror"}
    bt.env |= {"PIP_FIND_LINKS": f"{bt.home}/mirror", "PIP_NO_INDEX": "1"}

    def recipe(remote):
        source = {"filename": "a.txt", "download_filename": remote, "source_urls": ["pypi:demo"]}
        return bt.recipe(sources=[source], checksums=[sha256(DIARY.encode())])

    github.bob("fetch", github.offer(recipe(name)), status=3)
    bt("fetch", recipe("offered"))


def test_a_repository_cannot_name_a_local_store_for_its_large_files(github, bt, server):
    bt.env["PATH"], private = PATH_WITH_LFS, bt.home / "private"
    commit = repository_with_lfs(private, {"diary.bin": DIARY, ".lfsconfig": f"[lfs]\nurl = file://{private}\n"})
    served = shutil.copytree(private / ".git", bt.top / "served", ignore=shutil.ignore_patterns("lfs"))
    git(served, "update-server-info")
    for path in filter(lambda each: each.is_file(), served.rglob("*")):
        server.answers[f"/demo.git/{path.relative_to(served)}"] = [path.read_bytes()]
    server.answers["/demo.git/info/refs?service=git-upload-pack"] = server.answers["/demo.git/info/refs"]
    config = {"url": server.url, "repo_name": "demo", "commit": commit}
    path = bt.recipe(source_deps=[("git-lfs", "3")], sources=[{"filename": "demo.tar", "git_config": config}])
    own = shutil.copy(path, bt.top)
    github.bob("fetch", github.offer(path), "--origins=upstream", status=3)
    bt("fetch", own, "--origins=upstream")
    assert DIARY.encode() in (bt.sources / "d/demo/demo.tar").read_bytes()
