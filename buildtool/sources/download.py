"""Copy what an address holds into a file."""

import errno
import os
import re
import shutil
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    import requests

Progress = Callable[[int, int], None]
"""A callback that gets the bytes received so far, and the total (0 if unknown)."""

_PAUSES = (0.1, 0.2, 0.5, 1, 2)
_PASSING_STATUSES = (408, 500, 502, 503, 504)
_LONGEST_PAUSE = 60
_T = TypeVar("_T")


class Unavailable(Exception):
    """An origin did not give the file. The text says why."""


class Missing(Unavailable):
    """The origin answered, and has no file of that name."""


class Throttled(Unavailable):
    """The server still says 429. It is worth asking again after a long wait, if no other has the file."""

    def __init__(self, reason: str, pause: float) -> None:
        super().__init__(reason)
        self.pause = pause


class Hiccup(Unavailable):
    """A failure that may pass, so that another try is worthwhile."""

    def __init__(self, reason: str, pause: float = 0, *, throttled: bool = False) -> None:
        super().__init__(reason)
        self.pause = pause
        """The seconds that the server asked for."""
        self.throttled = throttled


def with_retries(attempt: Callable[[], _T]) -> _T:
    """Repeat an attempt after each Hiccup. urllib3's retries would miss a body that is cut short, and git and apt."""
    pauses, was_throttled = list(_PAUSES), False
    while True:
        try:
            return attempt()
        except Hiccup as hiccup:
            if hiccup.throttled and (was_throttled or not pauses or hiccup.pause > _LONGEST_PAUSE):
                raise Throttled(str(hiccup), hiccup.pause) from None
            if not pauses:
                raise Unavailable(f"{hiccup} (tried {len(_PAUSES) + 1} times)") from None
            was_throttled = hiccup.throttled
            time.sleep(max(pauses.pop(0), min(hiccup.pause, _LONGEST_PAUSE), 1 if hiccup.throttled else 0))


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
    transfer = _Transfer(target, timeout, progress, certificates, anonymous)
    if address.startswith(("http://", "https://", "ftp://")):
        with_retries(lambda: transfer.get(address))
        return
    try:
        reader = urllib.request.urlopen(address, timeout=timeout) if "://" in address else open(address, "rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise Missing(str(getattr(error, "reason", None) or getattr(error, "strerror", error))) from None
    with reader, open(target, "wb") as file:
        shutil.copyfileobj(reader, file)


class _Transfer(NamedTuple):
    """One try at an address on the network."""

    target: Path
    timeout: int
    progress: Progress
    certificates: str | None
    anonymous: bool

    def get(self, address: str) -> None:
        from buildtool.sources.web import is_for_ftplib

        if not is_for_ftplib(address):
            address = self._over_http(address)
        if address:
            self._over_ftp(address)

    def _over_http(self, address: str) -> str:
        """Return the FTP address that the server redirects to, if it does so instead of giving the file."""
        import requests
        import urllib3

        from buildtool.sources.web import is_for_ftplib, session

        try:
            with session(os.getpid(), anonymous=self.anonymous).get(
                address,
                auth=_credentials(address),
                headers={"Accept-Encoding": "identity"},
                timeout=self.timeout,
                stream=True,
                verify=self.certificates or True,
            ) as response:
                if response.is_redirect and is_for_ftplib(response.headers["Location"]):
                    return response.headers["Location"]
                if not response.ok:
                    raise refusal(response, f"HTTP {response.status_code} {response.reason}")
                total = response.raw.length_remaining or 0
                with open(self.target, "wb") as file:
                    # Some servers label a .tar.gz as gzip-encoded. Its checksum is that of the bytes as they are sent.
                    for chunk in response.raw.stream(2**16, decode_content=False):
                        file.write(chunk)
                        self.progress(file.tell(), total)
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            raise Hiccup(f"no answer within {self.timeout} s") from None
        except urllib3.exceptions.HTTPError:
            raise Hiccup("the connection dropped") from None
        except requests.ConnectionError as error:
            raise connection_failure(error) from None
        except (requests.RequestException, ValueError) as error:
            raise Unavailable(str(error)) from None
        return ""

    def _over_ftp(self, address: str) -> None:
        """urllib would take a transfer that the server broke off for a whole one."""
        import ftplib

        with open(self.target, "wb") as file:

            def write(chunk: bytes) -> None:
                file.write(chunk)
                self.progress(file.tell(), 0)

            client = ftplib.FTP(timeout=self.timeout)
            try:
                parts = urlsplit(address)
                if not parts.hostname:
                    raise ValueError("the address names no host")
                client.connect(parts.hostname, parts.port or ftplib.FTP_PORT)
                client.login(unquote(parts.username or ""), unquote(parts.password or ""))
                client.retrbinary(f"RETR {unquote(parts.path.lstrip('/'))}", write)
            except ftplib.error_perm as error:
                raise (Missing if str(error).startswith("550") else Unavailable)(f"FTP {error}") from None
            except ftplib.Error as error:
                raise Hiccup(f"FTP {error}") from None
            except TimeoutError:
                raise Hiccup(f"no answer within {self.timeout} s") from None
            except (OSError, EOFError) as error:
                if getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise Hiccup(network_reason(error)) from None
            except ValueError as error:
                raise Unavailable(str(error)) from None
            finally:
                client.close()


def refusal(response: "requests.Response", reason: str) -> Unavailable:
    """The kind of failure that an answer's status stands for."""
    status = response.status_code
    if status == 429 or status in _PASSING_STATUSES:
        return Hiccup(reason, _seconds_until(response.headers.get("Retry-After", "")), throttled=status == 429)
    return Missing(reason) if status in (403, 404, 410) else Unavailable(reason)


def _seconds_until(retry_after: str) -> float:
    """The header holds seconds or a date."""
    import urllib3

    try:
        return urllib3.Retry().parse_retry_after(retry_after)
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def connection_failure(error: Exception) -> Unavailable:
    """A refused certificate stays refused. Any other failure, in the TLS handshake too, may pass."""
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return Hiccup(network_reason(error))
    hint = "a site's own authority goes in the system's store, or in SSL_CERT_FILE"
    return Unavailable(f"{network_reason(error)} ({hint})")


def _credentials(address: str) -> tuple[str, str] | None:
    """The address's user and password. requests encodes them as Latin-1, so decoding them so keeps their bytes."""
    parts = urlsplit(address)
    if parts.password is None:
        return None
    return unquote(parts.username or "", "latin-1"), unquote(parts.password, "latin-1")


def network_reason(error: Exception) -> str:
    """The system's own words, from inside the layers that requests and urllib3 put around them."""
    words = re.search(r"\[(?:Errno -?\d+|SSL[^\]]*)\] ([^'\")(]+)|(Tunnel connection failed: [^'\")(]+)", str(error))
    return (words[1] or words[2]).strip() if words else "the connection dropped"
