"""The Python package indexes that pip is set to use."""

import configparser
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from buildtool.recipes.inputs import Source
from buildtool.recipes.language.constants import PYPI_SCHEME
from buildtool.settings.values import Settings
from buildtool.sources.download import (
    Progress,
    Throttled,
    Unavailable,
    connection_failure,
    download,
    refusal,
    with_retries,
)
from buildtool.sources.origins.protocol import Candidate

_WRITTEN_OUT = re.compile(
    r"https?://[^/]+/packages/+(?:[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}|[\w.]+/\w/(?P<project>[^/]+))/+(?P<file>[^/]+)"
)
"""A file's address on the public index, by its digest or by its project."""


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    for project, filename in files_on_the_index(source):
        get = partial(
            _fetch, project, filename, source.checksums, settings.environ, settings.download_timeout, progress
        )
        yield Candidate("pip", "pip", get)


def files_on_the_index(source: Source) -> list[tuple[str, str]]:
    """Each project and file name that the source's addresses stand for."""
    files: list[tuple[str, str]] = []
    if source.git:
        return files
    for url in source.urls:
        if url.startswith(PYPI_SCHEME):
            project, _, filename = url.removeprefix(PYPI_SCHEME).partition("/")
            files.append((project, unquote(filename)))
        # Any server may have such paths, so only a checksum shows that the index's file is the same.
        elif source.checksums and (written_out := _WRITTEN_OUT.fullmatch(url)):
            filename = unquote(written_out["file"])
            files.append((written_out["project"] or re.split(r"-v?\d", filename)[0], filename))
    return list({(re.sub(r"[-_.]+", "-", project).lower(), name): (project, name) for project, name in files}.values())


def _pip_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """pip's settings, from the files and variables that its documentation lists, in its order."""
    home = Path(environ.get("HOME", "/"))
    files = [Path(each, "pip/pip.conf") for each in (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    files += [Path("/etc/pip.conf"), home / ".pip/pip.conf"]
    files += [Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "pip/pip.conf"), Path(sys.prefix, "pip.conf")]
    named = environ.get("PIP_CONFIG_FILE")
    parser = configparser.RawConfigParser()
    try:
        parser.read([] if named == os.devnull else [*files, *([named] if named else [])], encoding="utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        raise Unavailable(f"pip's settings cannot be read: {error}") from None
    sections = [each for each in ("global", "install", "download") if parser.has_section(each)]
    given = [item for section in sections for item in parser.items(section)]
    given += [(name[4:], value) for name, value in environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in given}


def _fetch(
    project: str,
    filename: str,
    checksums: Sequence[str],
    environ: Mapping[str, str],
    timeout: int,
    progress: Progress,
    target: Path,
) -> None:
    import pypi_simple

    settings = _pip_settings(environ)
    failures: list[Unavailable] = []
    for folder in settings.get("find-links", "").split():
        # With a '/' in the name, a pull request could lead out of the folder.
        if "/" not in filename and (path := Path(_local(folder), filename)).is_file():
            download(str(path), target, timeout, progress)
            return
    indexes = [
        settings.get("index-url", pypi_simple.PYPI_SIMPLE_ENDPOINT),
        *settings.get("extra-index-url", "").split(),
    ]
    verify = settings.get("cert")
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        indexes = []
    for index in indexes:
        try:
            if address := with_retries(partial(_address, index, project, filename, checksums, timeout, verify)):
                download(address, target, timeout, progress, verify)
                return
        except Unavailable as unavailable:
            failures.append(unavailable)
    if throttled := [each for each in failures if isinstance(each, Throttled)]:
        raise throttled[0]
    # The indexes' addresses are the site's own business, and reasons end up in public reports.
    raise Unavailable("; ".join(map(str, failures)) or f"no index has {filename} among the files of {project}")


def _local(address: str) -> str:
    return url2pathname(urlsplit(address).path) if address.startswith("file:") else address


def _address(
    index: str, project: str, filename: str, checksums: Sequence[str], timeout: int, verify: str | None
) -> str:
    """The file's address according to an index; empty if the index does not list it."""
    import pypi_simple
    import requests

    from buildtool.sources.web import session

    client = pypi_simple.PyPISimple(index, session=session(os.getpid()))
    try:
        if index.startswith(("http://", "https://")):
            client.s.verify = verify or True
            page = client.get_project_page(project, timeout=timeout)
        else:
            path = Path(_local(client.get_project_url(project)), "index.html")
            page = pypi_simple.ProjectPage.from_html(project, path.read_bytes(), path.as_uri())
    except (pypi_simple.NoSuchProjectError, FileNotFoundError):
        return ""
    except requests.HTTPError as error:
        raise refusal(error.response, f"the index answered {error.response.status_code}") from None
    except requests.RequestException as error:
        raise connection_failure(error) from None
    except (ValueError, pypi_simple.UnsupportedRepoVersionError):
        raise Unavailable("the index's answer is not a list of files") from None
    by_checksum = [each for each in page.packages if each.digests.get("sha256") in checksums]
    found = [each for each in page.packages if each.filename == filename] or by_checksum
    if not found:
        return ""
    return _with_credentials(found[0].url, index)


def _with_credentials(address: str, index: str) -> str:
    """A file's address with the index's user and password, if it is on the index's host."""
    credentials, _, host = urlsplit(index).netloc.rpartition("@")
    parts = urlsplit(address)
    if credentials and parts.netloc == host:
        return parts._replace(netloc=f"{credentials}@{host}").geturl()
    return address
