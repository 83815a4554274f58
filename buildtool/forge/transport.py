"""Requests to a forge's REST API: authentication, paging, rate limits, and errors that say what to do."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import requests
from urllib3.util import Retry

from buildtool import __version__
from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.wording import duration
from buildtool.forge.hosts import check_encrypted
from buildtool.forge.token import Token
from buildtool.reports.logscan import printable
from buildtool.sources.download import network_reason
from buildtool.sources.web import SystemCertificates

_LIMITED_TRIES = 3
_LONGEST_WAIT = 120
_DEFAULT_WAIT = 60


class Refused(UsageError):
    """The forge refused a request. `code` is the HTTP status."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Transport:
    def __init__(
        self,
        api_url: str,
        token: Token | None,
        timeout: int,
        notice: Callable[[str], None],
        *,
        headers: Mapping[str, str],
        page_size: Mapping[str, str],
    ) -> None:
        self.api_url = api_url
        self.token = token
        self._page_size = page_size
        self._timeout = timeout
        self._notice = notice
        self._session = requests.Session()
        self._session.headers.update({**headers, "User-Agent": f"bt/{__version__}"})
        if token:
            check_encrypted(api_url)
            self._session.auth = self._authorise  # As a plain header, it would lose to an entry in ~/.netrc.
        # Only what is safe to repeat is repeated: a POST that got no answer may have been carried out.
        retry = Retry(
            3,
            backoff_factor=0.5,
            status_forcelist=(500, 502, 503, 504),
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        self._session.mount(api_url, SystemCertificates(max_retries=retry))

    def call(self, method: str, path: str, **options: Any) -> Any:
        return self.json_of(self.send(method, path, **options))

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        """Every item of a list. Pages are asked for by number: a Link header might lead the token elsewhere."""
        for page in itertools.count(1):
            response = self.send("GET", path, params={**query, **self._page_size, "page": str(page)})
            items = self.json_of(response) or []
            yield from items
            if not items or "next" not in response.links:
                return

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        for tries in itertools.count(1):
            try:
                response = self._session.request(method, self.api_url + path, timeout=self._timeout, **options)
            except requests.RequestException as error:
                reason = f"no answer within {self._timeout} s" if "timed out" in str(error) else network_reason(error)
                raise ExternalError(f"{self.api_url} cannot be reached: {reason}") from None
            if (wait := _rate_limit_wait(response)) is None:
                break
            if wait > _LONGEST_WAIT or tries == _LIMITED_TRIES:
                raise ExternalError(f"the rate limit of {self.api_url} is used up; try again in {duration(wait)}")
            self._notice(f"The rate limit of {self.api_url} is used up; waiting {duration(wait)}.")
            time.sleep(wait)
        if response.ok:
            return response
        if response.status_code >= 500:
            raise ExternalError(f"{self.api_url} is failing: HTTP {response.status_code} for {method} {path}")
        if response.status_code == 401 and self.token:
            raise Refused(f"{self.api_url} does not accept the token from {self.token.source}; make a new one", 401)
        raise Refused(
            f"{self.api_url} refused {method} {path}: HTTP {response.status_code}, {_complaint(response)}",
            response.status_code,
        )

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        assert self.token
        request.headers["Authorization"] = f"Bearer {self.token.value}"
        return request

    def json_of(self, response: requests.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise UsageError(
                f"{self.api_url} does not answer as a forge's API does. The setting github-api-url ends in "
                "/api/v3 for GitHub Enterprise, and in /api/v1 for Gitea and Forgejo."
            ) from None


def _rate_limit_wait(response: requests.Response) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(0, int(headers["x-ratelimit-reset"]) - time.time()) + 1
    return _DEFAULT_WAIT if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _complaint(response: requests.Response) -> str:
    try:
        body = response.json()
        details = [
            each.get("message") or each.get("field") if isinstance(each, dict) else each
            for each in body.get("errors") or ()
        ]
        return printable("; ".join(map(str, filter(None, [body["message"], *details]))))[:500]
    except (ValueError, KeyError, AttributeError, TypeError):
        return response.reason
