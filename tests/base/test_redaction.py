"""No secret reaches any output, and masking changes nothing else."""

import base64
import html
import json
import os
import re
import shlex
import shutil
import subprocess
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sandbox import HELLO, sha256, tarball

from buildtool.base.redaction import Secrets, is_secret_name, without_passwords
from buildtool.settings.reading import items_of
from buildtool.settings.values import SETTINGS

ODD = "ab1 \t$`!\\'\"#/,@:%&<>+=*?()[]{}|;~^é€😀"
VALUES = st.text(ODD, max_size=8).map(lambda middle: f"S3c{middle}r3t")
QUOTINGS = [str, shlex.quote, quote, quote_plus, json.dumps, repr, ascii, html.escape, re.escape]
PASSWORDS = [
    ("u", "S3cr3tPw#x"),
    ("u", "S3cr3tPw/x"),
    ("u", "x,S3cr3tPw,x"),
    ("u", "x@S3cr3tPw?x"),
    ("u", "S3cr3tPw €'%"),
    ("me@example.org", "S3cr3tPw"),
]


def everything_written(bt, *runs):
    files = [path for path in (*bt.prefix.rglob("*"), *bt.cwd.glob("report.*")) if path.is_file()]
    return "\n".join([*(each.stdout + each.stderr for each in runs), *(path.read_text("latin-1") for path in files)])


@given(VALUES, st.sampled_from(QUOTINGS), st.sampled_from(QUOTINGS))
def test_a_secret_is_masked_however_it_is_quoted_and_quoted_again(value, inner, outer):
    if html.escape in (inner, outer) or outer in (quote, quote_plus):
        inner = str
    masked = Secrets({"MY_PASSWORD": value}).mask(f"before {outer(inner(value))} after")
    assert re.fullmatch(r"""before [\\'"]*\[redacted\][\\'"]* after""", masked)


@settings(max_examples=40)
@given(VALUES, st.sampled_from(["C", "C.UTF-8"]))
def test_a_secret_is_masked_as_shells_print_it(value, locale):
    script = 'export -p | grep MY_; set | grep ^MY_; printf "%q\\n" "$MY_PASSWORD"; sh -c "export -p" | grep MY_; '
    script += 'set -x; : "$MY_PASSWORD"'
    env = {"MY_PASSWORD": value, "LC_ALL": locale, "PATH": os.defpath}
    done = subprocess.run(["bash", "-c", script], env=env, stdin=subprocess.DEVNULL, capture_output=True)
    masked = Secrets(env).mask_bytes(done.stdout + done.stderr)
    assert masked.count(b"[redacted]") == 5
    assert not re.search(b"S3c|r3t", masked)


def test_a_secret_that_a_shell_quotes_reaches_no_log_or_report(bt):
    path = bt.recipe(postinstallcmds=['export -p | grep MY_; set -x; : "$MY_PASSWORD"; false'])
    env = {"MY_PASSWORD": "S3cr3t$'\"\\é"}
    done = bt(path, "--keep-env=MY_PASSWORD", "--dump-test-report=report.md", env=env, status=1)
    assert "declare -x MY_PASSWORD=$'[redacted]'" in (bt.cwd / "report.md").read_text()
    assert "S3cr3t" not in everything_written(bt, done)


def test_the_usual_names_are_those_of_secrets_and_ordinary_ones_are_not():
    secret = """PGPASSWORD MYSQL_PWD DBPWD SSHPASS DB_PASS npm_config__authToken dbPasswordProd AWS_SECRET_ACCESS_KEY
        SECRETKEY APIKEY LICENSE_KEY VAULT_SECRET_ID AUTHORIZATION REGISTRY_CREDS SLURM_JWT SLACK_WEBHOOK_URL"""
    ordinary = """SSH_ASKPASS_REQUIRE GIT_ASKPASS PWD OLDPWD SSH_AUTH_SOCK XAUTHORITY RAY_AUTH_MODE PROXY_BYPASS
        TOKENIZERS_PARALLELISM AWS_ACCESS_KEY_ID EBVERSIONLIBSECRET PASSWORD_STORE_DIR BT_CACHE_SIGNING_KEY"""
    assert list(filter(is_secret_name, [*secret.split(), *ordinary.split()])) == secret.split()


@pytest.mark.parametrize(("user", "password"), PASSWORDS)
def test_an_address_with_any_password_works_and_the_password_is_shown_nowhere(bt, server, user, password):
    data, sent = tarball(HELLO), []

    def answer(handler):
        sent.append(base64.b64decode(handler.headers["Authorization"].split()[1]).decode())
        handler.reply(200, data)

    server.answers["/m/h/hello/x.tar.gz"] = [401, answer]
    address = server.url.replace("//", f"//{user}:{password}@") + "/m"
    path = bt.package(sources=["x.tar.gz"], checksums=[sha256(data)])
    flags = ["--origins=mirrors", f"--mirrors={bt.home},{address},{server.url}/other", f"--binary-cache={address}"]
    failed = bt(path, *flags, "--dump-test-report=report.md", status=3)
    assert f"mirror {server.url.replace('//', '//[redacted]@')}/m: HTTP 401" in failed.stderr
    assert "S3cr3tPw" not in everything_written(bt, failed, bt(path, *flags))
    assert sent == [f"{user}:{password}"]


@pytest.mark.parametrize(("user", "password"), PASSWORDS)
def test_config_shows_no_password_from_a_flag_a_variable_or_a_file(bt, user, password):
    address = f"http://{user}:{password}@127.0.0.1:1/m"
    (bt.cwd / "text.yaml").write_text(f"mirrors: {address}\nbinary-cache:\n- {address}\n")
    (bt.cwd / "site.cfg").write_text(f"[config]\nmirrors = {address}\nbinary-cache = {address}\n")
    for arguments, env in [
        ([f"--mirrors={address}", f"--binary-cache={address}"], {}),
        ([], {"BT_MIRRORS": address, "BT_BINARY_CACHE": address}),
        (["--config-file=text.yaml"], {}),
        (["--configfiles=site.cfg"], {}),
    ]:
        shown = bt.json("config", *arguments, env=env)
        assert shown["mirrors"]["value"] == shown["binary-cache"]["value"] == ["http://[redacted]@127.0.0.1:1/m"]


@pytest.mark.parametrize("credentials", ["a.token.as.the.user", f"aws:{'t0ken' * 400}"], ids=["user", "long"])
def test_config_shows_no_token_in_an_address(bt, credentials):
    shown = bt.json("config", f"--mirrors=http://{credentials}@127.0.0.1:1/m", env={"DB_PASS": "EasyBuildMNS"})
    assert shown["mirrors"]["value"] == ["http://[redacted]@127.0.0.1:1/m"]
    assert shown["module-naming-scheme"]["value"] == "EasyBuildMNS"


@pytest.mark.parametrize(
    "value",
    [
        "http://u:1234/S3cr3tPw@127.0.0.1:1/m",
        "http://u:x@S3cr3tPw/x@127.0.0.1:1/m",
        "[http://u:S3cr3tPw,x@127.0.0.1:1/m]",
        "http://u:S3cr3tPw #x@127.0.0.1:1/m",
        "u:S3cr3tPw@127.0.0.1:1/m",
    ],
)
def test_an_address_whose_password_has_no_clear_end_is_refused_unseen(bt, value):
    (bt.cwd / "bt.yaml").write_text(f"mirrors: {value}\n")
    done = bt("config", "--config-file=bt.yaml", status=2)
    assert "bt.yaml:1: bad value for mirrors: an address " in done.stderr
    assert "S3cr3tPw" not in done.stdout + done.stderr


@given(st.sampled_from(["u", "me@example.org"]), st.text(ODD, max_size=8))
def test_any_password_in_a_list_of_addresses_is_masked_or_refused(user, middle):
    setting = SETTINGS["mirrors"]
    text = f"/a@b,http://{user}:S3c{middle}r3t@127.0.0.1:1/m,http://127.0.0.1:2/n"
    try:
        shown = list(map(without_passwords, setting.read(items_of(setting, text), "/")))
    except ValueError as error:
        shown = str(error)
    refused = "@" in middle and isinstance(shown, str) and not re.search("S3c|r3t", shown)
    assert refused or shown == ["/a@b", "http://[redacted]@127.0.0.1:1/m", "http://127.0.0.1:2/n"]


def test_of_a_recipe_only_passwords_in_addresses_and_tokens_are_masked():
    kept = """['http://127.0.0.1:80/a@b', 'ssh://git@localhost/x', 'docker://ubuntu:22.04@sha256:ab', 'me@localhost',
        'https://$USER:$TOKEN@localhost', 'https://%s:%s@localhost', 'http://[::1]:80/a@b', 'MODE=force']"""
    assert without_passwords(kept) == kept
    assert without_passwords(f"'ftp://u:a/b#c@localhost/x', 'ghp_{'a' * 36}', 'https://{'a1' * 16}@localhost'") == (
        "'ftp://[redacted]@localhost/x', '[redacted]', 'https://[redacted]@localhost'"
    )


def test_an_ordinary_variable_is_not_masked(bt):
    bt(bt.recipe(postinstallcmds=["echo MODE=force"]), env={"SSH_ASKPASS_REQUIRE": "force"})
    assert "\nMODE=force\n" in bt("log").stdout


def test_a_password_that_is_a_word_of_the_record_changes_only_free_text(bt):
    good = bt.package()
    bad = bt.recipe("broken", postinstallcmds=["echo 'a.c:1:1: error: built hello'; false"])
    words = ["built", "failed", "recipe", "hello", "install", "postproc", "compiler", "broken"]
    checksum = sha256((bt.sources / "hello-1.0.tar.gz").read_bytes())
    env = {f"PASSWORD{index}": word for index, word in enumerate([*words, checksum[:8]])}
    bt(good, bad, "-k", "--dump-test-report=report.json", env=env, status=1)
    record = json.loads((bt.cwd / "report.json").read_text())
    first, second = record["entries"]
    assert (record["goal"], first["file"]) == ("install", "hello-1.0.eb")
    assert (first["outcome"]["module"], first["outcome"]["result"]) == ("hello/1.0", "built")
    assert first["outcome"]["sources"][0]["sha256"] == checksum
    assert (second["outcome"]["result"], second["outcome"]["failure"]["step"]) == ("failed", "postproc")
    assert (second["diagnosis"]["blame"], second["diagnosis"]["kind"]) == ("recipe", "compiler")
    assert second["diagnosis"]["first_error"]["text"] == "a.c:1:1: error: [redacted] [redacted]"


@pytest.mark.skipif(not shutil.which("apt-get"), reason="apt is an origin only where it is installed")
@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "Failed to fetch http://localhost/d/InRelease  503  Busy [IP: 127.0.0.9 80]",
            "Failed to fetch InRelease  503  Busy",
        ),
        (
            "Could not connect to localhost:80 (127.0.0.9). - connect (111: Refused)",
            "Could not connect to the archive. - connect (111: Refused)",
        ),
        ("Cannot initiate the connection to localhost:80 (::1).", "Cannot initiate the connection to the archive."),
        ("Temporary failure resolving 'localhost'", "Temporary failure resolving the archive"),
        (
            "The repository 'http://127.0.0.9 x Release' is not signed.",
            "The repository 'the archive x Release' is not signed.",
        ),
    ],
)
def test_an_error_of_apt_does_not_name_the_archive(bt, said, shown):
    (bt.top / "apt-get").write_text(f"#!/bin/sh\necho {shlex.quote(f'E: {said}')} >&2; exit 100\n")
    (bt.top / "apt-get").chmod(0o755)
    path = bt.recipe(sources=["x.tar.gz"], checksums=["0" * 64])
    done = bt("fetch", path, "--origins=apt", env={"PATH": f"{bt.top}:{bt.env['PATH']}"}, status=3)
    assert f"apt: {shown}\n" in done.stderr


def test_the_kept_recipe_loses_only_the_password_in_an_address(bt):
    path = bt.recipe(homepage="http://u:S3cr3tPw@127.0.0.1", postinstallcmds=["echo force"])
    bt(path, env={"DB_PASSWORD": "force"})
    assert bt.software("demo/1.0/.bt/demo-1.0.eb").read_text() == path.read_text().replace("u:S3cr3tPw", "[redacted]")
