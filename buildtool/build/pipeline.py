"""The steps of one package's build, from unpacking to the sanity check."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from buildtool.build import prepare
from buildtool.build.api import EasyBlock
from buildtool.build.environment import base_environment, environments_of
from buildtool.build.events import StepStarted
from buildtool.build.rpath import with_rpath
from buildtool.build.running import Channels, RunningBuild
from buildtool.build.sanity import sanity_check
from buildtool.plan.plan import Package
from buildtool.recipes.recipe import Recipe
from buildtool.settings import Settings
from buildtool.store.environment import Environment, describe_environment, loaded
from buildtool.store.layout import Layout

_BEFORE_INSTALL = ("preconfigopts", "configopts", "prebuildopts", "buildopts", "pretestopts", "testopts", "sources")


class Pipeline:
    def __init__(
        self,
        module: str,
        packages: Mapping[str, Package],
        block: EasyBlock,
        settings: Settings,
        layout: Layout,
        work: Path,
        channels: Channels,
    ) -> None:
        self._package = packages[module]
        self._packages = packages
        self._block = block
        self._settings = settings
        self._layout = layout
        self._work = work
        self._channels = channels
        assert self._package.recipe
        self._recipe = self._package.recipe
        self._prefix = self._layout.prefix(module)
        self._base = base_environment(settings, work / "home")
        (work / "home").mkdir(exist_ok=True)

    def build(self, files: Mapping[str, Path], free_prefix: Callable[[], None]) -> Environment:
        """`free_prefix` is called before anything may write to the prefix."""
        build, block = self._start("build", self._build_environment()), self._block
        if _touches_prefix_early(self._recipe):
            free_prefix()
        self._step("extract", partial(prepare.extract, build, files), self._recipe.sources)
        self._step("patch", partial(prepare.apply_patches, build, files), self._recipe.patches)
        prepare.enter_start_dir(build)
        self._step("configure", partial(block.configure, build), type(block).configure is not EasyBlock.configure)
        self._step("build", partial(block.compile, build), type(block).compile is not EasyBlock.compile)
        self._step(
            "test",
            partial(block.test, build),
            self._recipe["runtest"] or self._recipe.values.get("test_cmd") or self._block.tests_by_default,
        )
        free_prefix()
        self._step("install", partial(block.install, build))
        self._link_library_directories()
        self._step("postproc", lambda: [build.run(each) for each in build["postinstallcmds"]], build["postinstallcmds"])
        self._link_library_directories()
        environment = describe_environment(self._recipe.module, self._prefix, self._recipe)
        dependencies = environments_of(self._package.dependencies, self._layout, self._packages)
        self._step("sanitycheck", partial(self._check, [*dependencies.values(), environment], build))
        return environment

    def test(self) -> None:
        """Check the installed package."""
        self._announce("sanitycheck")
        self._check(list(environments_of([self._package.module], self._layout, self._packages).values()), None)

    def _start(self, directory: str, env: dict[str, str]) -> RunningBuild:
        (self._work / directory).mkdir(exist_ok=True)
        return RunningBuild(
            self._recipe, self._prefix, self._work / directory, env, self._settings.rpath, self._channels
        )

    def _step(self, name: str, action: Callable[[], object], wanted: object = True) -> None:
        if wanted and name not in self._recipe["skipsteps"]:
            self._announce(name)
            action()

    def _announce(self, step: str) -> None:
        self._channels.log.say(f"step: {step}")
        self._channels.send(StepStarted(step, self._channels.log.offset))

    def _build_environment(self) -> dict[str, str]:
        environments = environments_of(self._package.needs, self._layout, self._packages)
        env = {"CC": "gcc", "CXX": "g++", **self._base}
        env |= loaded(environments.values(), env)
        if self._settings.rpath:
            env |= with_rpath(env, self._prefix, self._layout.software, self._work / "rpath")
        return {name: value for name, value in env.items() if name not in self._recipe["unwanted_env_vars"]}

    def _check(self, environments: list[Environment], build: RunningBuild | None) -> None:
        """As a user would meet it: with its module loaded, without build dependencies, in an empty directory."""
        check = self._start("check", self._base | loaded(environments, self._base))
        if build:
            check.build_dir, check.source_dir = build.build_dir, build.source_dir
        sanity_check(check, self._block)

    def _link_library_directories(self) -> None:
        """Recipes count on both names, whichever the build system chose."""
        for real, other in (("lib", "lib64"), ("lib64", "lib")):
            if (self._prefix / real).is_dir() and not os.path.lexists(self._prefix / other):
                (self._prefix / other).symlink_to(real)


def _touches_prefix_early(recipe: Recipe) -> bool:
    own = [name for name in recipe.values if "cmd" in name and "install" not in name]
    texts = (str(recipe.values.get(name)) for name in (*_BEFORE_INSTALL, *own))
    return "install" in recipe["skipsteps"] or any(
        "install" in text or "EBROOT" + recipe.name.upper() in text for text in texts
    )
