"""EasyBuild's public mirror, which keeps sources that upstream has moved or dropped."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Progress, download
from buildtool.sources.origins.protocol import Candidate
from buildtool.sources.source_path import by_name


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    if source.git and not source.checksums:  # A name alone says nothing about the commit that a file was made from.
        return
    # EasyBuild's address is not quite a path of a source path: it has upstream's name, and any digit as the letter.
    asked = f"{source.package[0].lower()}/{source.package}/{source.download_filename or source.filename}"
    anonymous = bool(settings.pull_request)
    for mirror in settings.extra_source_urls:
        for name in dict.fromkeys([asked, quote(by_name(source), safe="/+")]):
            address = f"{mirror.rstrip('/')}/{name}"
            get = partial(download, address, timeout=settings.download_timeout, progress=progress, anonymous=anonymous)
            yield Candidate("easybuild", address, get, authoritative=False)
