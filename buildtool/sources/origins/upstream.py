"""The addresses, or the git repository, that the recipe itself names, and the public registry for a crate."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.crates import public_address
from buildtool.sources.download import Progress, Unavailable, download
from buildtool.sources.git_archive import archive_git_source
from buildtool.sources.origins.protocol import Candidate

_ON_THE_WEB = ("http://", "https://", "ftp://", "git://")
_GNU_HOSTS = ("ftpmirror.gnu.org", "ftp.gnu.org")
"""They have the same files, and either may be down."""


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    """An address that a pull request may have chosen is asked without the user's credentials, and is no local file."""
    anonymous = bool(settings.pull_request)
    if source.git:
        get = partial(archive_git_source, source.git, source.filename, anonymous=anonymous, with_lfs=source.with_lfs)
        getters = {f"{source.git.url}/{source.git.repo_name}.git": get}
    else:
        get = partial(download, timeout=settings.download_timeout, progress=progress, anonymous=anonymous)
        getters = {url: partial(get, url) for url in _addresses(source)}
    for address, get in getters.items():
        yield Candidate("upstream", address, _refuse if anonymous and not address.startswith(_ON_THE_WEB) else get)


def _addresses(source: Source) -> Iterator[str]:
    if source.crate:
        yield public_address(source.crate)
    for url in source.urls:
        if "://" in url or url.startswith("/"):
            yield url
        if (parts := re.fullmatch("https?://([^/]+)(/.*)", url)) and parts[1] in _GNU_HOSTS:
            yield from (f"https://{host}{parts[2]}" for host in _GNU_HOSTS if host != parts[1])


def _refuse(target: Path) -> None:
    raise Unavailable("a pull request's sources come only from http, https, ftp and git addresses, without a login")
