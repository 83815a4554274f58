"""What commands share: the settings, the recipes and the store, each made when it is first used."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.base.answer_cache import Cache
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import say
from buildtool.settings.reading import read_configuration
from buildtool.store.layout import Layout

if TYPE_CHECKING:
    from buildtool.build.registry import Registry
    from buildtool.forge.client import Forge
    from buildtool.recipes.catalog import Catalog
    from buildtool.reports.record import Tested


class Context:
    def __init__(self, invocation: Invocation, environ: Mapping[str, str]) -> None:
        self.invocation = invocation
        self.command = invocation.command
        self.places: Mapping[str, str] = {}
        """Where in an easystack each argument stands."""
        self.arguments = invocation.arguments
        self.options = invocation.options
        self.json = "json" in self.options
        named = ("robot-first", "config-file", "configfiles", "ignoreconfigfiles")
        files = {name: self.options[name] for name in named if name in self.options}
        self.configuration = read_configuration(invocation.settings | files, environ)
        self.settings = self.configuration.settings
        if self.settings.umask is not None:
            os.umask(self.settings.umask)
        self.cleanup = contextlib.ExitStack()
        self.scratch_home: Path | None = None
        """Where scratch directories go that Slurm jobs must see, and that outlast the command."""
        self.tested: Tested | None = None
        """The pull request that the recipes come from."""
        if os.access(self.layout.journals, os.W_OK) and os.listdir(self.layout.journals):
            from buildtool.store.recovery import recover_all

            for message in recover_all(self.layout):
                say(message)

    @property
    def layout(self) -> Layout:
        return Layout(self.settings.installpath, hierarchical=self.settings.hierarchical)

    @cached_property
    def cache(self) -> Cache:
        """One file for each list of recipes, so that a command reads one file, with just what it needs."""
        if self.command not in ("install", "plan", "fetch", "search") or "from-pr" in self.options:
            return Cache()
        watched = []
        if patterns := self.settings.include_easyblocks:
            from buildtool.build.registry import included_blocks, included_files
            from buildtool.build.site_code import files_behind

            included_blocks(patterns)  # They may add to the places that Python imports from.
            watched = files_behind(path for pattern in patterns for path in included_files(pattern))
        home = Path(self.settings.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        name = "search" if self.command == "search" else ascii((os.getcwd(), self.arguments))
        cache = Cache(home / "buildtool" / "answers", name, watched)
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
        if self.settings.hooks and self.command not in ("search", "env", "log"):
            from buildtool.hooks.loading import load_hooks

            on_parse = load_hooks(self.settings.hooks).get("on_parse")
        catalog = Catalog(self.settings.robot_paths, self.registry.parameters, on_parse, self.cache)
        self.cleanup.callback(catalog.close)
        return catalog

    @cached_property
    def forge(self) -> Forge:
        from buildtool.forge.client import Forge

        return Forge(self.settings, say)

    def scratch(self) -> Path:
        """A private directory that lasts as long as the command."""
        import tempfile

        if self.scratch_home:
            return Path(tempfile.mkdtemp(dir=self.scratch_home, prefix="files-"))
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bt-")))
