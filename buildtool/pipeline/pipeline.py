"""What the units of one package share while it is built or checked, and the units themselves."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from buildtool.base.errors import BuildError
from buildtool.build.api import EasyBlock
from buildtool.build.steps import Step
from buildtool.pipeline.build_environment import NOTHING_LOADED, BuildEnvironment
from buildtool.pipeline.build_spec import BuildSpec, Channels, Dependencies, FreePrefix, Kind, UnitSpec
from buildtool.pipeline.checkpoints import Checkpoints
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.process.events import StepStarted
from buildtool.recipes.recipe import Recipe
from buildtool.store.environment import Environment, describe_environment
from buildtool.toolchains.build_toolchain import BuildToolchain


@dataclass
class Unit:
    """What goes through the steps: one round of the package, a component or an extension."""

    pipeline: "Pipeline"
    kind: Kind
    block: EasyBlock
    build: CurrentBuild
    """Its own directories and variables."""
    round: int = 0
    """A package whose options are lists is built once for each item."""
    environment: Environment = NOTHING_LOADED
    """What loading the package does. It is set for the sanity check."""


class Pipeline:
    def __init__(self, spec: BuildSpec, channels: Channels) -> None:
        self.spec, self.channels = spec, channels
        self.environment = BuildEnvironment(spec)
        self.checkpoints = Checkpoints(spec, self.environment)
        self.block = spec.package.easyblock()
        self._last_users = {part.recipe.easyblock: part for part in spec.parts if part.recipe.version}.values()
        self.blocks_of_parts = [(part.easyblock(), part.recipe) for part in self._last_users]
        """Each easyblock that a part uses, with the recipe of one such part."""
        self.build_dir = spec.prefix if spec.recipe["buildininstalldir"] else spec.work / "build"
        self._holds_old_install = spec.holds_old_install

    def start_package(self, recipe: Recipe, round: int = 0) -> Unit:
        return Unit(self, "package", self.block, self._start_building(recipe, self.build_dir, NOTHING_LOADED), round)

    def start_part(self, part: UnitSpec, directory: Path, so_far: Environment = NOTHING_LOADED) -> Unit:
        """`so_far` is the environment of what the package has installed until now."""
        recipe = part.recipe
        build = self._start_building(recipe, directory, so_far)
        build.is_extension = part.kind == "extension"
        for option in part.unknown_options:
            build.warn(f"{recipe.name}: {recipe.easyblock} has no option '{option}', so it has no effect")
        return Unit(self, part.kind, part.easyblock(), build)

    def start_checking(self, directory: Path, env: dict[str, str]) -> CurrentBuild:
        """A build without build dependencies, in which the toolchain sets no variables."""
        toolchain = self.environment.toolchain_in(env).replace(variables={})
        return self._start(self.spec.recipe, directory, env, toolchain, self.spec.to_run)

    def describe(self, whole: CurrentBuild) -> Environment:
        """The package's environment, as far as it is installed."""
        paths, of_extensions = [*self.block.module_paths(whole).items()], list[tuple[str, Any]]()
        for part in self._last_users:
            is_extension = part.kind == "extension"
            own = part.easyblock().module_paths(whole.beside(part.recipe, is_extension=is_extension))
            (of_extensions if is_extension else paths).extend(own.items())
        variables, recipe = self.block.module_variables(whole), self.spec.recipe
        settled = self.environment.of_dependencies
        environment = describe_environment(
            recipe.module, self.spec.prefix, recipe, whole.templates, paths, variables.items(), settled, of_extensions
        )
        if self.block.restores_variables:
            return environment.replace(pushed=(*environment.pushed, *variables))
        return environment

    def free_prefix(self) -> None:
        """Have the old install moved aside, if it is still in the prefix."""
        if self._holds_old_install:
            self.channels.parent.ask(FreePrefix())
            self._holds_old_install = False

    @property
    def has_written_to_prefix(self) -> bool:
        prefix = self.spec.prefix
        return not self._holds_old_install and prefix.exists() and bool(os.listdir(prefix))

    def announce(self, step: Step, kind: Kind = "package") -> None:
        self.channels.log.say(f"step: {step}")
        if kind != "extension":  # A bundle has hundreds, so the live view and the report show one step for all.
            self.channels.send(StepStarted(step, self.channels.log.offset))

    @contextlib.contextmanager
    def within(self, kind: Kind, recipe: Recipe) -> Iterator[None]:
        """Name a component in the log, and in a failure."""
        self.channels.log.say(f"{kind}: {recipe.name} {recipe.version}")
        try:
            yield
        except BuildError as error:
            error.args = (f"in the {kind} {recipe.name}, {error}", *error.args[1:])
            raise

    def _start_building(self, recipe: Recipe, directory: Path, so_far: Environment) -> CurrentBuild:
        env = self.environment.for_building(so_far)
        return self._start(recipe, directory, env, self.environment.toolchain, self.spec.to_build)

    def _start(
        self, recipe: Recipe, directory: Path, env: dict[str, str], toolchain: BuildToolchain, loaded: Dependencies
    ) -> CurrentBuild:
        directory.mkdir(parents=True, exist_ok=True)
        return CurrentBuild(
            spec=self.spec,
            channels=self.channels,
            recipe=recipe,
            prefix=self.spec.prefix,
            build_dir=directory,
            source_dir=directory,
            cwd=directory,
            env=env,
            run_templates=self.environment.templates(env),
            toolchain=toolchain,
            loaded=loaded.described,
            capabilities=self.spec.capabilities,
        )
