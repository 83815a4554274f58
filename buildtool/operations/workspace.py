"""What operations work on: the settings, and the recipes and the tree of installs that they lead to."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.base.answer_cache import Cache
from buildtool.base.frozen import Frozen
from buildtool.operations.observer import Observer
from buildtool.settings.values import Settings
from buildtool.store.layout import Layout

if TYPE_CHECKING:
    from buildtool.base.redaction import Secrets
    from buildtool.build.registry import Registry
    from buildtool.forge.client import Forge
    from buildtool.recipes.catalog import Catalog
    from buildtool.recipes.sparse_collection import SparseCollection
    from buildtool.reports.record import Tested


class Workspace(Frozen):
    """The settings, recipes and install tree that an operation works on.

    It is immutable, and each part is loaded when it is first used.
    """

    settings: Settings
    cleanup: contextlib.ExitStack
    """The actions to run when the workspace is closed. Copies made by `replace` share this, and `forges`."""
    forges: dict[str, Forge]
    """The connections that have been made, by address."""
    question: str = ""
    """The name of the cache that keeps evaluated recipes for the next run. If it is empty, nothing is cached."""
    tested: Tested | None = None
    """The pull request that its recipes come from."""
    sparse: SparseCollection | None = None
    """What writes the files of that pull request's collection as they are needed."""
    scratch_home: Path | None = None
    """Where scratch directories go that Slurm jobs must see, and that outlast the workspace."""

    @property
    def layout(self) -> Layout:
        return Layout(self.settings.installpath, hierarchical=self.settings.hierarchical)

    @cached_property
    def cache(self) -> Cache:
        if not self.question:
            return Cache()
        watched = []
        if patterns := self.settings.include_easyblocks:
            from buildtool.build.registry import included_blocks, included_files
            from buildtool.build.site_code import files_behind

            included_blocks(patterns)  # They may add to the places that Python imports from.
            watched = files_behind(path for pattern in patterns for path in included_files(pattern))
        cache = Cache(self.settings.cache_directory / "answers", self.question, watched)
        self.cleanup.callback(cache.save)
        return cache

    @cached_property
    def registry(self) -> Registry:
        from buildtool.build.registry import Registry

        return Registry(self.settings, self.cache)

    @cached_property
    def catalog(self) -> Catalog:
        from buildtool.recipes.catalog import Catalog

        on_parse = None
        if self.settings.hooks:
            from buildtool.hooks.loading import load_hooks

            on_parse = load_hooks(self.settings.hooks).get("on_parse")
        catalog = Catalog(self.settings.robot_paths, self.registry, on_parse, self.cache, self.sparse)
        self.cleanup.callback(catalog.close)
        return catalog

    def forge(self, observer: Observer) -> Forge:
        from buildtool.forge.connect import connect

        if (address := self.settings.github_api_url) not in self.forges:
            self.forges[address] = connect(self.settings, observer.say)
        return self.forges[address]

    def secrets(self) -> Secrets:
        """All that must stay out of logs and reports."""
        from buildtool.base.redaction import Secrets
        from buildtool.forge.token import stored_tokens

        in_use = [forge.api.token.value for forge in self.forges.values() if forge.api.token]
        addresses = (*self.settings.mirrors, *self.settings.extra_source_urls, *self.settings.binary_cache)
        return Secrets(self.settings.environ, addresses, [*stored_tokens(self.settings), *in_use])

    def scratch(self) -> Path:
        """A private directory that lasts as long as the workspace."""
        import tempfile

        if self.scratch_home:
            return Path(tempfile.mkdtemp(dir=self.scratch_home, prefix="files-"))
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bt-")))

    def make_ready(self, observer: Observer) -> None:
        """Take on the site's umask, and settle what a command that was killed has left in the tree."""
        if self.settings.umask is not None:
            os.umask(self.settings.umask)
        if os.access(self.layout.journals, os.W_OK) and os.listdir(self.layout.journals):
            from buildtool.store.recovery import recover_all

            for message in recover_all(self.layout):
                observer.say(message)


@contextlib.contextmanager
def open_workspace(settings: Settings, observer: Observer, question: str = "") -> Iterator[Workspace]:
    with contextlib.ExitStack() as cleanup:
        workspace = Workspace(settings, cleanup, {}, question)
        workspace.make_ready(observer)
        yield workspace


def question_about(names: tuple[str, ...] | list[str]) -> str:
    """The cache name for a list of recipes. Each list has its own file, so that a command reads only what it needs."""
    return ascii((os.getcwd(), list(names)))
