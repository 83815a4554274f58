"""HTTP sessions with this machine's certificates and proxies. Import it late, since requests is slow to load."""

import functools
import os
import ssl
from typing import Any

import requests
import truststore

from buildtool import __version__


@functools.cache
def session(process: int, *, anonymous: bool = False) -> requests.Session:
    """A session keeps connections open, since setting up TLS is slow beside a small file.

    There is one for each process id: a forked worker must not use its parent's connections.
    """
    own = _Anonymous() if anonymous else _Session()
    own.headers["User-Agent"] = f"bt/{__version__}"
    for scheme in ("http://", "https://", "ftp://"):  # A proxy is asked for an FTP address over HTTP.
        own.mount(scheme, SystemCertificates())
    return own


def is_for_ftplib(address: str) -> bool:
    """Whether it is an FTP address that no proxy serves."""
    return address.startswith("ftp://") and not requests.utils.get_environ_proxies(address).get("ftp")


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> str | None:
        """A redirect to FTP is left to the caller."""
        target = super().get_redirect_target(resp)
        return None if target and is_for_ftplib(target) else target


class _Anonymous(_Session):
    """requests reads ~/.netrc for a request without `auth`, and again at each redirect. The proxies still apply."""

    def __init__(self) -> None:
        super().__init__()
        self.auth = lambda request: request

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        prepared_request.headers.pop("Authorization", None)


class SystemCertificates(requests.adapters.HTTPAdapter):
    """An adapter that trusts the system's store, or SSL_CERT_FILE and SSL_CERT_DIR, beside what `verify` names.

    By itself, requests knows only the public authorities.
    """

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, options = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            options["ssl_context"] = _context(verify)
        return host, options

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.lower().startswith("https://"):
            options["proxy_ssl_context"] = _context(True)
        return super().proxy_manager_for(proxy, **options)


@functools.cache
def _context(verify: bool | str) -> ssl.SSLContext:
    """One for each value, so that an authority that pip or conda is set to trust holds for its index alone."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    bundle = verify if isinstance(verify, str) else requests.utils.DEFAULT_CA_BUNDLE_PATH
    context.load_verify_locations(**{"capath" if os.path.isdir(bundle) else "cafile": bundle})
    return context
