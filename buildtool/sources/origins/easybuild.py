"""EasyBuild's public mirror, which keeps sources that upstream has moved or dropped."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import quote, unquote

from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.crates import registry_name
from buildtool.sources.download import Progress, download
from buildtool.sources.origins.protocol import Candidate
from buildtool.sources.source_path import by_name


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    if source.git and not source.checksums:  # A name alone says nothing about the commit that a file was made from.
        return
    anonymous = bool(settings.pull_request)
    for mirror in settings.extra_source_urls:
        for name in _names(source):
            address = f"{mirror.rstrip('/')}/{name}"
            get = partial(download, address, timeout=settings.download_timeout, progress=progress, anonymous=anonymous)
            yield Candidate("easybuild", address, get, authoritative=False)


def _names(source: Source) -> list[str]:
    """First the path that EasyBuild asks for, which has upstream's name for the file. Then that of a source path."""
    package, remote = source.package, source.download_filename or source.filename
    filed = source
    if source.crate and not source.git:
        package, remote = registry_name(), "/".join([*source.crate, "download"])
        filed = source._replace(package=package)
    names = dict.fromkeys([f"{package[0].lower()}/{package}/{remote}", quote(by_name(filed), safe="/+")])
    # A pull request chooses these names, and must not lead out of a mirror that is a folder or has a login.
    return [name for name in names if ".." not in unquote(name)]
