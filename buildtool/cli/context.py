"""What commands share: the settings, the recipes and the store, each made when it is first used."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.cache import Cache
from buildtool.cli.arguments import Invocation
from buildtool.cli.configuration import read_configuration
from buildtool.cli.output import say, say_unmasked
from buildtool.cli.table import COMMANDS
from buildtool.errors import UsageError, did_you_mean, nearest
from buildtool.store.layout import Layout

if TYPE_CHECKING:
    from buildtool.build.registry import Registry
    from buildtool.forge.client import Forge
    from buildtool.recipes.catalog import Catalog
    from buildtool.recipes.names import Candidate
    from buildtool.recipes.recipe import Recipe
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
        self.configuration = read_configuration(invocation, environ)
        self.settings = self.configuration.settings
        if self.settings.umask is not None:
            os.umask(self.settings.umask)
        self.cleanup = contextlib.ExitStack()
        self.scratch_home: Path | None = None
        """Where scratch directories go that Slurm jobs must see, and that outlast the command."""
        self.tested: Tested | None = None
        """The pull request that the recipes come from."""
        if os.access(self.layout.journals, os.W_OK) and os.listdir(self.layout.journals):
            from buildtool.store.transaction import recover_all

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
        for pattern in self.settings.include_easyblocks:
            from buildtool.build.registry import included_files

            watched += included_files(pattern)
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
            from buildtool.build.hooks import load_hooks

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

    def queries(self) -> list[str]:
        """The recipes that the command line names, or those of the pull request that it names."""
        if self.options.keys() & {"from-pr", "include-easyblocks-from-pr"}:
            from buildtool.cli.pulling import recipes_from_pr

            return recipes_from_pr(self)
        return self.arguments

    def locate(self, query: str) -> Path:
        try:
            path = self.catalog.locate(query)
        except UsageError:
            if query == self.options.get("implied-install") and (command := nearest(query, COMMANDS, cutoff=0.75)):
                raise UsageError(
                    f"'{query}' is neither a command nor a recipe; did you mean 'bt {command[0]}'?"
                ) from None
            raise
        if path != Path(query) and not (self.places and path.name == query):
            say_unmasked(f"{query}: using {path}")
        return path

    def recipes(self) -> list[Recipe]:
        """Those that the arguments name. Every one that is wrong is reported, not just the first."""
        recipes, errors = [], []
        for query in self.queries():
            try:
                recipes.append(self.as_tried(self.catalog.read(self.locate(query))))
            except UsageError as error:
                errors.append(f"{self.places[query]}: {error}" if query in self.places else str(error))
        if errors:
            raise UsageError("\n".join(errors))
        return recipes

    def as_tried(self, recipe: Recipe) -> Recipe:
        changes: dict[str, object] = {}
        if version := self.options.get("try-software-version"):
            changes["version"] = version
        if version := self.options.get("try-toolchain-version"):
            changes["toolchain"] = {"name": recipe.toolchain.name, "version": version}
        if toolchain := self.options.get("try-toolchain"):
            if toolchain.count(",") != 1 and toolchain != "system":
                raise UsageError("--try-toolchain takes NAME,VERSION, as in GCC,13.2.0")
            changes["toolchain"] = {"name": toolchain.split(",")[0], "version": toolchain.split(",")[-1]}
        if not changes:
            return recipe
        from buildtool.recipes.trying import tried

        return tried(self.catalog, recipe, changes)

    def choose(self, query: str, candidates: Iterable[Candidate], lack: str, advice: str = "") -> str:
        """The module among the candidates that a name, or the path of a recipe, means."""
        from buildtool.recipes.names import best_match

        candidates, wanted = list(candidates), self.as_name(query)
        if match := best_match(wanted, candidates):
            return match.module
        names = [each.module if "/" in wanted else each.module.partition("/")[0] for each in candidates]
        hint = did_you_mean(wanted, names, otherwise=advice or f"install it with: bt install {query}")
        raise UsageError(f"{wanted} {lack}; {hint}")

    def installed(self) -> list[str]:
        """The installs that the arguments mean; without arguments, all."""
        from buildtool.recipes.names import Candidate, best_match
        from buildtool.store.installs import candidates, list_installs

        def chosen(query: str) -> str:
            if match := best_match(wanted := self.as_name(query), candidates(self.layout, wanted)):
                return match.module
            others = (Candidate.guessed(each.module) for each in list_installs(self.layout))
            return self.choose(query, others, f"is not installed in {self.layout.root}")

        return list(dict.fromkeys(map(chosen, self.arguments))) or [each.module for each in list_installs(self.layout)]

    def as_name(self, query: str) -> str:
        """The path of a recipe stands for its module."""
        return self.catalog.read(Path(query)).module if query.endswith(".eb") and os.path.isfile(query) else query
