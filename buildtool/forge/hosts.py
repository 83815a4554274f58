"""Which host an address belongs to, and whether a token may travel to it."""

import ipaddress
from urllib.parse import urlsplit

from buildtool.base.errors import UsageError

GITHUB = "github.com"
GITHUB_TENANTS = ".ghe.com"
"""The ending of the hosts that GitHub runs for enterprises."""
_USUAL_PORTS = {"https": ":443", "http": ":80"}


def host_of(address: str) -> str:
    """The host that a URL, or a bare HOST, takes its token from: in lower case, with its port if that is unusual."""
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
    except ValueError:
        return ""
    if "\\" in parts.netloc:  # Parsers of URLs disagree on which host such an address names.
        return ""
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(_USUAL_PORTS.get(parts.scheme, ""))
    if host == f"api.{GITHUB}" or host.endswith(GITHUB_TENANTS):
        return host.removeprefix("api.")
    return host


def domain_of(api_url: str) -> str:
    """A forge's name as it stands in git remotes and mail addresses, which have no port or one of their own."""
    return (urlsplit(api_url).hostname or "").removeprefix("api.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_encrypted(address: str) -> None:
    parts = urlsplit(address)
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise UsageError(f"bt does not send a token unencrypted to {address}; use https://")
