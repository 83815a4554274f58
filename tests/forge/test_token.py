"""A token goes to its own host, and to no other."""

import json

import pytest

from buildtool.base.errors import UsageError
from buildtool.forge.token import find_token
from buildtool.settings.reading import read_settings

GITHUB, OWN = "https://api.github.com", "https://git.example/api/v1"


def store(home, text):
    (file := home / ".config/buildtool/github-token").parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o600)


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """Gives the token that would go to an address. Nothing is sent."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def choose(address, env=(), file=""):
        store(tmp_path, file)
        environ = {"XDG_CONFIG_HOME": str(tmp_path / ".config"), **dict(env)}
        token = find_token(read_settings({"github-api-url": address}, environ))
        return token.value if token else None

    return choose


@pytest.mark.parametrize(
    ("env", "file", "for_github", "for_own"),
    [
        ({"GITHUB_TOKEN": "a"}, "", "a", "a"),
        ({"GITHUB_TOKEN": "ghp_a"}, "", "ghp_a", None),
        ({"GH_TOKEN": "a", "GH_HOST": "git.example"}, "", "a", None),
        ({"GH_TOKEN": "a", "GH_HOST": "firm.ghe.com"}, "", None, None),
        ({"GITHUB_TOKEN": "a", "GITHUB_SERVER_URL": "https://git.example"}, "", None, "a"),
        ({"GH_TOKEN": "a", "GH_ENTERPRISE_TOKEN": "b", "GH_HOST": "git.example"}, "", "a", "b"),
        ({"GH_ENTERPRISE_TOKEN": "b", "GH_HOST": "other.example"}, "", None, None),
        ({"GH_ENTERPRISE_TOKEN": "b"}, "", None, None),
        ({}, "a\n", "a", "a"),
        ({}, "github_pat_a\n", "github_pat_a", None),
        ({}, "a\ngit.example b\n", "a", "b"),
        ({}, "github.com a\n\nGit.Example:443 b\n", "a", "b"),
        ({}, "git.example:3000 b\nexample c\n", None, None),
        ({"GITHUB_TOKEN": "a"}, "github.com c\ngit.example b\n", "a", "b"),
    ],
)
def test_each_token_is_chosen_only_for_its_host(chosen, env, file, for_github, for_own):
    assert (chosen(GITHUB, env, file), chosen(OWN, env, file)) == (for_github, for_own)


@pytest.mark.parametrize("file", ["git.example s3cret more", "git.example s3cret\ngit.example other"])
def test_an_unclear_token_file_is_refused_without_being_quoted(chosen, file):
    with pytest.raises(UsageError, match="github-token has") as refusal:
        chosen(OWN, file=file)
    assert "s3cret" not in str(refusal.value)


def test_gh_is_asked_for_the_host_and_cannot_pass_on_another_hosts_variable(chosen, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "${GH_ENTERPRISE_TOKEN:-stored-for-$4}"\n')
    (tmp_path / "gh").chmod(0o755)
    assert chosen(OWN, {"GH_ENTERPRISE_TOKEN": "b", "GH_HOST": "other.example"}) == "stored-for-git.example"


def test_a_user_with_only_githubs_token_is_told_why_it_is_not_used(github, bt):
    said = github.alice("--new-pr", bt.recipe(), env={"GITHUB_SERVER_URL": "https://github.com"}, status=2).stderr
    assert "GITHUB_TOKEN is not used: it is for github.com" in said
    assert f"'{github.forge.url.removeprefix('http://')} TOKEN'" in said


def test_every_stored_token_is_masked(bt):
    store(bt.home, "first-secret\ngit.example second-secret\n")
    done = bt(bt.recipe(postinstallcmds=["echo first-secret git.example second-secret; false"]), status=1)
    assert "git.example" in done.stdout + done.stderr
    assert "-secret" not in done.stdout + done.stderr


@pytest.fixture
def authorisations(server):
    """What a second server, which asks for a password, is sent as such."""
    seen = []

    def ask(handler):
        seen.append(handler.headers.get("Authorization"))
        handler.reply(401, json.dumps({"message": "Who?"}).encode(), {"WWW-Authenticate": 'Basic realm="other"'})

    server.answers = {"/moved": [ask], "/moved/info/refs?service=git-upload-pack": [ask]}
    return seen


@pytest.mark.parametrize(
    ("call", "path"), [("GET /api/v3/user", "/moved"), ("info/refs", "/moved/info/refs?service=git-upload-pack")]
)
def test_a_redirect_to_another_host_gets_no_token(github, bt, server, authorisations, call, path):
    github.forge.fail(call, 302, headers={"Location": server.url + path})
    github.alice("--new-pr", bt.recipe(), status=2)
    assert set(authorisations) == {None}


def test_a_repository_on_another_host_gets_no_token(github, bt, server, authorisations):
    described = github.forge.repository
    github.forge.repository = lambda name: described(name) | {"clone_url": f"{server.url}/moved"}
    assert "so git did not get it" in github.alice("--new-pr", bt.recipe(), status=2).stderr
    assert set(authorisations) == {None}
