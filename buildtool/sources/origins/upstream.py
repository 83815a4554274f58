"""The addresses, or the git repository, that the recipe itself names."""

from collections.abc import Iterator
from functools import partial

from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Progress, download
from buildtool.sources.git_archive import archive_git_source
from buildtool.sources.origins.protocol import Candidate


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    if source.git:
        repository = f"{source.git.url}/{source.git.repo_name}.git"
        yield Candidate("upstream", repository, partial(archive_git_source, source.git, source.filename))
        return
    for url in source.urls:
        if "://" in url or url.startswith("/"):
            yield Candidate(
                "upstream", url, partial(download, url, timeout=settings.download_timeout, progress=progress)
            )
