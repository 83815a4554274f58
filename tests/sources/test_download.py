import time

import pytest
from support.network import FtpServer, Proxy, TlsServer
from support.sandbox import HELLO, sha256, tarball
from support.web import Server

from buildtool.base.errors import ExternalError
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import open_workspace
from buildtool.settings.reading import read_settings
from buildtool.sources.fetch import Fetcher

DATA = tarball(HELLO)


def recipe(bt, *urls):
    return bt.recipe(sources=["x.tar.gz"], checksums=[sha256(DATA)], source_urls=list(urls))


def fetch(bt, *urls, **options):
    done = bt("fetch", recipe(bt, *urls), "--origins=upstream", **options)
    assert done.returncode or (bt.sources / "d/demo/x.tar.gz").read_bytes() == DATA
    return done


def redirect(address, status=302):
    return lambda handler: handler.reply(status, b"", {"Location": address})


@pytest.fixture
def tls(bt):
    with TlsServer(bt.top / "authority.pem") as running:
        running.answers["/x.tar.gz"] = [DATA]
        yield running


@pytest.fixture
def trusted(bt):
    bt.env["SSL_CERT_FILE"] = str(bt.top / "authority.pem")


@pytest.fixture
def ftp(bt):
    (bt.top / "ftp/pub").mkdir(parents=True)
    (bt.top / "ftp/pub/x.tar.gz").write_bytes(DATA)
    with FtpServer(bt.top / "ftp") as running:
        yield running


def test_a_private_authority_is_refused_at_once_until_ssl_cert_file_names_it(bt, tls):
    message = fetch(bt, tls.url, status=3).stderr
    assert "certificate verify failed" in message
    assert "SSL_CERT_FILE" in message
    assert "tried" not in message
    fetch(bt, tls.url, env={"SSL_CERT_FILE": str(bt.top / "authority.pem")})


def test_an_authority_in_the_systems_store_is_trusted(bt, tls):
    private_store = f'mount --bind "{bt.top}/authority.pem" /etc/ssl/certs/ca-certificates.crt && exec "$@"'
    fetch(bt, tls.url, through=["unshare", "--mount", "--map-root-user", "sh", "-c", private_store, "sh"])


def test_a_trusted_certificate_for_another_host_is_refused(bt, trusted):
    with TlsServer(bt.top / "authority.pem", name="other.test") as tls:
        tls.answers["/x.tar.gz"] = [DATA]
        assert "mismatch" in fetch(bt, tls.url, status=3).stderr


def test_the_authority_that_pip_is_set_to_trust_holds_for_its_index_alone(bt, tls):
    tls.answers["/simple/demo/"] = [404]
    path = recipe(bt, "pypi:demo", tls.url)
    env = {
        "PIP_INDEX_URL": f"{tls.url}/simple",
        "PIP_CERT": str(bt.top / "authority.pem"),
        "PIP_CONFIG_FILE": "/dev/null",
    }
    assert "certificate verify failed" in bt("fetch", path, "--origins=pip,upstream", env=env, status=3).stderr
    assert tls.requests == ["/simple/demo/"]


def test_a_handshake_that_fails_is_tried_again(bt, tls, trusted):
    tls.handshakes_to_drop = 2
    fetch(bt, tls.url)


def test_redirects_are_followed_from_http_to_https(bt, server, tls, trusted):
    server.answers = {"/x.tar.gz": [redirect("/moved", 301)], "/moved": [redirect(f"{tls.url}/x.tar.gz", 307)]}
    fetch(bt, server.url)


def test_a_loop_of_redirects_gives_way_to_the_next_address(bt, server):
    server.answers = {"/loop/x.tar.gz": [redirect("x.tar.gz")], "/x.tar.gz": [DATA]}
    fetch(bt, f"{server.url}/loop", server.url)


def test_a_redirect_to_ftp_is_followed(bt, server, ftp):
    server.answers["/x.tar.gz"] = [redirect(f"{ftp.url}/pub/x.tar.gz")]
    fetch(bt, server.url)


def test_each_kind_of_address_goes_through_its_proxy(bt, server, tls, ftp, trusted):
    server.answers["/x.tar.gz"] = [DATA]
    with Server(Proxy) as proxy:
        for url in (server.url, tls.url, f"{ftp.url}/pub"):
            scheme = url.partition(":")[0]
            env = {f"{scheme}_proxy": proxy.url, "BT_SOURCEPATH": str(bt.top / f"kept-{scheme}")}
            bt("fetch", recipe(bt, url), "--origins=upstream", env=env)
        fetch(bt, server.url, env={"http_proxy": proxy.url, "no_proxy": "127.0.0.1"})
    assert proxy.requests == [
        f"GET {server.url}/x.tar.gz",
        f"CONNECT {tls.url.removeprefix('https://')}",
        f"GET {ftp.url}/pub/x.tar.gz",
    ]


def test_a_proxy_may_have_a_certificate_of_the_private_authority(bt, tls, trusted):
    with TlsServer(bt.top / "authority.pem", Proxy) as proxy:
        fetch(bt, tls.url, env={"https_proxy": proxy.url})
    assert len(proxy.requests) == 1


def test_an_ftp_transfer_that_is_reset_or_cut_is_tried_again(bt, ftp):
    ftp.faults += ["reset", "cut"]
    fetch(bt, f"{ftp.url}/pub")
    assert not ftp.faults


def test_an_ftp_server_that_lacks_the_file_or_keeps_failing_gives_way_to_the_next_address(bt, server, ftp):
    assert "FTP 550" in fetch(bt, ftp.url, status=3).stderr
    ftp.faults += ["reset"] * 100
    server.answers["/x.tar.gz"] = [DATA]
    fetch(bt, f"{ftp.url}/pub", server.url)


def test_a_server_that_says_429_gives_way_to_the_next_address(bt, server):
    server.answers = {"/busy/x.tar.gz": [429], "/x.tar.gz": [DATA]}
    fetch(bt, f"{server.url}/busy", server.url)
    assert server.requests == ["/busy/x.tar.gz", "/busy/x.tar.gz", "/x.tar.gz"]


def fetch_without_waiting(bt, url, monkeypatch, pauses):
    """Fetch in this process, where the pauses are noted instead of being taken."""
    monkeypatch.setattr(time, "sleep", pauses.append)
    notices = []
    with open_workspace(read_settings({"origins": "upstream"}, bt.env), Observer()) as workspace:
        read = workspace.catalog.read(recipe(bt, url))
        Fetcher(workspace.settings, (), notices.append, lambda *_: None).fetch(read.sources[0], read)
    return notices


def test_the_only_server_gets_as_long_as_easybuild_gives_it(bt, server, monkeypatch):
    server.answers["/x.tar.gz"], pauses = [429], []
    with pytest.raises(ExternalError, match="HTTP 429"):
        fetch_without_waiting(bt, server.url, monkeypatch, pauses)
    assert 310 <= sum(pauses) < 400


def test_retry_after_is_obeyed_and_the_wait_is_announced(bt, server, monkeypatch):
    server.answers["/x.tar.gz"], pauses = [lambda handler: handler.reply(429, b"", {"Retry-After": 90}), DATA], []
    [notice] = fetch_without_waiting(bt, server.url, monkeypatch, pauses)
    assert pauses == [90]
    assert "90 s" in notice
