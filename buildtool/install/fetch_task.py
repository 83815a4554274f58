"""Get what a package is made from: its entry in a binary cache, or else its sources."""

import time

from buildtool.binary_cache.entries import Cached, look_up
from buildtool.build.steps import Step
from buildtool.install.run import Run
from buildtool.plan.plan import Package
from buildtool.process.events import Downloading, Notice, StepStarted
from buildtool.process.worker import Send
from buildtool.sources.download import Progress
from buildtool.sources.fetch import Fetched, Fetcher

_SECONDS_BETWEEN_REPORTS = 0.1


def gather(run: Run, package: Package, send: Send) -> Cached | list[Fetched]:
    send(StepStarted(Step.FETCH))
    for key in run.cache_keys(package):
        if cached := look_up(
            package.module, key, run.settings, lambda text: send(Notice(run.secrets.mask(text))), _progress(send)
        ):
            return cached
    return fetch_sources(run, package, send)


def fetch_sources(run: Run, package: Package, send: Send) -> list[Fetched]:
    assert package.recipe
    fetcher = Fetcher(run.settings, run.collections, lambda text: send(Notice(run.secrets.mask(text))), _progress(send))
    files = dict.fromkeys(file for part in package.parts for file in part.files)
    fetched = [fetcher.fetch(source, package.recipe) for source in files]
    for source, each in zip(files, fetched, strict=True):
        if not source.pinned and each.origin != "recipe":
            send(Notice(f"{each.filename} has no checksum to compare with; it has {each.sha256}"))
    return fetched


def _progress(send: Send) -> Progress:
    last = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            send(Downloading(done, total))

    return progress
