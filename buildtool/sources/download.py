"""Copy what an address holds into a file."""

import functools
import os
import re
import shutil
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote, urlsplit

from buildtool import __version__

if TYPE_CHECKING:
    import requests

Progress = Callable[[int, int], None]
"""A callback that gets the bytes received so far, and the total (0 if unknown)."""

_PAUSES = (0.5, 1, 2)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_LONGEST_PAUSE = 60
_T = TypeVar("_T")


class Unavailable(Exception):
    """An origin did not give the file. The text says why."""


class Missing(Unavailable):
    """The origin answered, and has no file of that name."""


class Hiccup(Unavailable):
    """A failure that may pass, so that another try is worthwhile."""

    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = min(pause, _LONGEST_PAUSE)


def with_retries(attempt: Callable[[], _T]) -> _T:
    """Repeat an attempt after each Hiccup. urllib3's retries would miss a body that is cut short, and git and apt."""
    for pause in _PAUSES:
        try:
            return attempt()
        except Hiccup as hiccup:
            time.sleep(max(pause, hiccup.pause))
    try:
        return attempt()
    except Hiccup as hiccup:
        raise Unavailable(f"{hiccup} (tried {len(_PAUSES) + 1} times)") from None


def download(
    address: str,
    target: Path,
    timeout: int,
    progress: Progress,
    certificates: str | None = None,
    *,
    anonymous: bool = False,
) -> None:
    """With `anonymous`, no password is taken from ~/.netrc."""
    if address.startswith(("http://", "https://")):
        with_retries(lambda: _over_http(address, target, timeout, progress, certificates, anonymous))
        return
    try:
        reader = urllib.request.urlopen(address, timeout=timeout) if "://" in address else open(address, "rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise Missing(str(getattr(error, "reason", None) or getattr(error, "strerror", error))) from None
    with reader, open(target, "wb") as file:
        shutil.copyfileobj(reader, file)


def session() -> "requests.Session":
    """The process's HTTP session. It keeps connections open, since setting up TLS is slow beside a small file."""
    return _session_of(os.getpid())


@functools.cache
def _session_of(process: int) -> "requests.Session":
    """One session for each process id: a forked worker must not use its parent's connections."""
    import requests

    own = requests.Session()
    own.headers["User-Agent"] = f"bt/{__version__}"
    return own


@functools.cache
def _anonymous_session(process: int) -> "requests.Session":
    """requests reads ~/.netrc for a request without `auth`, and again at each redirect. The proxies still apply."""
    import requests

    class Anonymous(requests.Session):
        def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
            prepared_request.headers.pop("Authorization", None)

    own = Anonymous()
    own.headers, own.auth = session().headers, lambda request: request
    return own


def _over_http(
    address: str, target: Path, timeout: int, progress: Progress, certificates: str | None, anonymous: bool
) -> None:
    import requests
    import urllib3

    headers = {"Accept-Encoding": "identity"}
    client = _anonymous_session(os.getpid()) if anonymous else session()
    try:
        with client.get(
            address,
            auth=_credentials(address),
            headers=headers,
            timeout=timeout,
            stream=True,
            verify=certificates or True,
        ) as response:
            status = f"HTTP {response.status_code} {response.reason}"
            if response.status_code in _PASSING_STATUSES:
                pause = response.headers.get("Retry-After", "")
                raise Hiccup(status, int(pause) if pause.isdecimal() else 0)
            if not response.ok:
                raise Missing(status) if response.status_code in (403, 404, 410) else Unavailable(status)
            total = response.raw.length_remaining or 0
            with open(target, "wb") as file:
                # Some servers label a .tar.gz as gzip-encoded. Its checksum is that of the bytes as they are sent.
                for chunk in response.raw.stream(2**16, decode_content=False):
                    file.write(chunk)
                    progress(file.tell(), total)
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise Hiccup(f"no answer within {timeout} s") from None
    except urllib3.exceptions.HTTPError:
        raise Hiccup("the connection dropped") from None
    except requests.exceptions.SSLError as error:
        raise Unavailable(network_reason(error)) from None
    except requests.ConnectionError as error:
        raise Hiccup(network_reason(error)) from None
    except (requests.RequestException, ValueError) as error:
        raise Unavailable(str(error)) from None


def _credentials(address: str) -> tuple[str, str] | None:
    """The address's user and password. requests encodes them as Latin-1, so decoding them so keeps their bytes."""
    parts = urlsplit(address)
    if parts.password is None:
        return None
    return unquote(parts.username or "", "latin-1"), unquote(parts.password, "latin-1")


def network_reason(error: Exception) -> str:
    """The system's own words, from inside the layers that requests and urllib3 put around them."""
    words = re.search(r"\[(?:Errno -?\d+|SSL[^\]]*)\] ([^'\")(]+)", str(error))
    return words[1].strip() if words else "the connection dropped"
