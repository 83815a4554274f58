"""What only GitHub does, and a forge in trouble."""

import socket
import time

import pytest
from support.project import git


def test_without_a_pull_request_there_is_just_an_unlisted_gist(github, bt):
    said = github.alice(bt.recipe(), "--upload-test-report").stdout
    (gist,) = github.forge.gists
    assert gist["public"] is False
    assert f"Report: {gist['html_url']}" in said
    assert github.forge.comments == []


@pytest.mark.parametrize("scopes", ["repo", None])
def test_a_token_that_cannot_write_gists_is_found_before_the_build(github, bt, scopes):
    github.forge.tokens["alice"] = "github_pat_1" if scopes is None else "classic"
    github.forge.scopes, github.forge.may_write_gists = scopes, False
    assert "lacks the scope gist" in github.alice(bt.recipe(), "-u", status=2).stderr
    assert not bt.software("demo").exists()


def test_a_fine_grained_token_that_can_write_gists_makes_one(github, bt):
    github.forge.tokens["alice"], github.forge.scopes = "github_pat_1", None
    github.alice(bt.recipe(), "-u")
    assert len(github.forge.gists) == 1


def test_a_token_that_cannot_push_is_found_before_the_fork(github, bt):
    github.forge.scopes = "gist"
    assert "lacks the scope public_repo" in github.alice("--new-pr", bt.recipe(), status=2).stderr
    assert github.forge.parents == {}


def test_the_token_is_in_no_argument_and_no_file(github, bt):
    (spy := bt.top / "bin").mkdir()
    (spy / "git").write_text(f'#!/bin/sh\necho "$@" >> {bt.home}/arguments\nexec /usr/bin/git "$@"\n')
    (spy / "git").chmod(0o755)
    git(bt.home, "config", "--file=.gitconfig", "credential.helper", "store")
    github.alice("--new-pr", bt.recipe(), env={"PATH": f"{spy}:/usr/bin:/bin"})
    assert " push " in (bt.home / "arguments").read_text()
    token = github.forge.tokens["alice"].encode()
    assert [path for path in bt.home.rglob("*") if path.is_file() and token in path.read_bytes()] == []


def test_the_token_comes_from_a_private_file_or_from_gh(github, bt):
    (file := bt.home / ".config/buildtool/github-token").parent.mkdir(parents=True)
    file.write_text(f"\ufeff{github.forge.tokens['alice']}\r\n")
    assert "chmod 600" in bt("--new-pr", bt.recipe(), status=2).stderr
    file.chmod(0o600)
    bt("--new-pr", "demo")
    file.unlink()
    (gh := bt.top / "gh").write_text(f"#!/bin/sh\ntest \"$1 $2\" = 'auth token' && echo {github.forge.tokens['bob']}\n")
    gh.chmod(0o755)
    bt("--new-pr", "demo", env={"PATH": f"{bt.top}:/usr/bin:/bin"})
    assert [pull["user"]["login"] for pull in github.forge.pulls] == ["alice", "bob"]


def test_a_slow_fork_is_waited_for(github, bt):
    github.forge.fork_delay = 2
    github.alice("--new-pr", bt.recipe())
    assert github.files() == ["d/demo/demo-1.0.eb"]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("call", ["POST .*/forks", "POST .*/pulls", "POST .*receive-pack"])
def test_a_new_pull_request_can_be_repeated_after_any_failure(github, bt, call, after):
    github.forge.fail(call, 502, after=after, times=9)
    bt.start("--new-pr", path := bt.recipe(), env={"GITHUB_TOKEN": github.forge.tokens["alice"]}).communicate()
    github.forge.heal()
    github.alice("--new-pr", path)
    assert (len(github.forge.pulls), len(github.branches())) == (1, 2)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("call", ["POST .*/gists", "POST .*/comments"])
def test_a_report_whose_upload_failed_is_posted_once_by_the_next(github, bt, call, after):
    github.alice("--new-pr", bt.recipe())
    github.forge.fail(call, 502, after=after)
    assert "Post it with: bt report upload" in github.bob("--from-pr", "1", "-u", status=3).stderr
    github.bob("-u")
    assert (len(github.forge.gists), len(github.comments())) == (1, 1)


def test_a_short_rate_limit_is_waited_out_and_a_long_one_keeps_the_report(github, bt):
    github.forge.fail("POST .*/gists", 403, headers={"Retry-After": 1})
    assert "waiting 1.0 s" in github.alice(bt.recipe(), "-u").stderr
    hour = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    github.forge.fail("POST .*/gists", 429, headers=hour)
    assert "is used up; try again in" in github.alice("demo", "-u", status=3).stderr
    github.alice("-u")
    assert len(github.forge.gists) == 2


def test_a_fetch_that_keeps_exiting_128_is_not_a_broken_build(github, bt):
    github.alice("--new-pr", bt.recipe())
    github.forge.fail("info/refs", 503, times=9)
    assert "git fetch exited with 128" in github.bob("--from-pr", "1", "-u", status=3).stderr
    assert github.comments() == []


def test_a_forge_that_is_down_is_said_so_before_the_build(bt):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"GITHUB_TOKEN": "token", "BT_GITHUB_API_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/api/v3"}
        assert "cannot be reached: Connection refused" in bt(bt.recipe(), "-u", env=env, status=3).stderr
    assert not bt.software("demo").exists()


def test_a_comment_and_a_gist_stay_within_their_limits(github, bt):
    github.alice("--new-pr", bt.recipe())
    noise = "for i in $(seq 40); do printf 'a.c:1:1: error: %0600d\\n' 0; done; false # " + "x" * 9000
    paths = [bt.recipe(f"p{number}", postinstallcmds=[noise]) for number in range(60)]
    github.alice(*paths, "-k", "-u", "--pr=1", status=1)
    (comment,) = github.comments()
    assert "The full report has 50 more failures." in comment
    assert "To fit its size limit" in github.report(comment)
    assert len(github.report(comment).encode()) < 10**6
