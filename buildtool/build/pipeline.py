"""The steps of one package's build, from unpacking to the sanity check."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from buildtool.build import finishing, prepare, sanity
from buildtool.build.api import EasyBlock
from buildtool.build.assignment import Assignment
from buildtool.build.binaries import check_binaries
from buildtool.build.environment import Surroundings
from buildtool.build.events import StepStarted
from buildtool.build.googletest import run_googletest
from buildtool.build.hooks import load_hooks
from buildtool.build.running import RunningBuild
from buildtool.errors import BuildError
from buildtool.files import remove_tree
from buildtool.node.host import HostPackage
from buildtool.plan.fit import asked_capabilities
from buildtool.recipes.parts import Part, parts_of, unknown_options
from buildtool.recipes.recipe import Recipe
from buildtool.store.environment import Environment, describe_environment

_BEFORE_INSTALL = ("preconfigopts", "configopts", "prebuildopts", "buildopts", "pretestopts", "testopts", "sources")


class Built(NamedTuple):
    """What the receipt learns from a build."""

    environment: Environment
    host: tuple[HostPackage, ...]
    build_host: tuple[HostPackage, ...]
    cpu_target: str


class Pipeline:
    def __init__(self, assignment: Assignment, work: Path, files: Mapping[str, Path]) -> None:
        self._assignment, self._work, self._files = assignment, work, files
        self._recipe, self._prefix, self._channels = assignment.recipe, assignment.prefix, assignment.channels
        self._block = assignment.registry.create(self._recipe)
        self._parts = [(part, assignment.registry.recipe_of(self._recipe, part)) for part in parts_of(self._recipe)[1:]]
        recipes = {recipe.easyblock: recipe for part, recipe in self._parts if part.version}
        self._blocks = [*((assignment.registry.create(each), each) for each in recipes.values())]
        interpreters = [self._block.interpreter, *(block.interpreter for block, _ in self._blocks)]
        self._surroundings = Surroundings(assignment, work, interpreters)
        self._hooks = load_hooks(assignment.settings.hooks)
        self._build_dir = self._prefix if self._recipe["buildininstalldir"] else work / "build"
        self._free_prefix: Callable[[], None] = lambda: None
        self._announcing = True

    def build(self, free_prefix: Callable[[], None]) -> Built:
        """`free_prefix` is called before anything may write to the prefix."""
        self._free_prefix, extent = free_prefix, self._assignment.package.extent
        if _touches_prefix_early(self._recipe) or extent == "extensions":
            free_prefix()
        build = self._build_itself() if extent == "whole" else self._start(self._recipe, self._build_dir)
        self._step("extensions", build, partial(self._extend, build), self._wanted_extensions())
        if extent == "whole":
            self._finish(build)
        environment = self._describe(build)
        env = self._surroundings.for_checking(environment)
        self._step("sanitycheck", build, partial(self._check, env, build))
        return Built(environment, self._surroundings.host, self._surroundings.build_host, self._surroundings.cpu_target)

    def test(self) -> None:
        """Check the installed package."""
        self._announce("sanitycheck")
        self._check(self._surroundings.for_testing(), None)

    def _build_itself(self) -> RunningBuild:
        for number, recipe in enumerate(self._recipe.rounds()):
            if number and self._build_dir != self._prefix:
                remove_tree(self._build_dir)
            build = self._start(recipe, self._build_dir)
            if not number and build["build_info_msg"]:
                build.tell(build["build_info_msg"])
            self._prepare(build, self._block)
            self._build_components()
            prepare.enter_start_dir(build)
            self._make(build, self._block, fresh=not number)
        return build

    def _build_components(self) -> None:
        """All are unpacked first, since one may reach into another's sources."""
        components = [
            (self._start_part(part, recipe, self._build_dir), self._assignment.registry.create(recipe))
            for part, recipe in self._parts
            if part.parameter == "components" and part.version
        ]
        for build, block in components:
            self._prepare(build, block)
        for build, block in components:
            with self._within(build.recipe, "component"):
                build.env = self._surroundings.for_building(self._describe(build))
                prepare.enter_start_dir(build, of_component=True)
                self._make(build, block)
                self._finish(build)

    def _wanted_extensions(self) -> list[tuple[Part, Recipe]]:
        wanted = {part.position for part in self._assignment.package.parts if part.parameter == "exts_list"}
        return [
            (part, recipe)
            for part, recipe in self._parts
            if part.parameter == "exts_list" and part.version and part.position in wanted
        ]

    def _extend(self, whole: RunningBuild) -> None:
        install = self._assignment.package.install
        by_easybuild = self._assignment.package.extent == "extensions" and install and not install.receipt
        self._announcing = False  # A bundle has hundreds, and the live view and the report show one step for all.
        for part, recipe in self._wanted_extensions():
            block = self._assignment.registry.create(recipe)
            build = self._start_part(
                part, recipe, self._work / "build" / f"{part.position}-{part.name.replace(':', '')}"
            )
            build.env = self._surroundings.for_building(self._describe(whole))
            build.run_templates = {**build.run_templates, "builddir": str(whole.build_dir)}
            if by_easybuild and sanity.is_present(build, block):
                continue
            with self._within(recipe, "extension"):
                if not recipe.sources:
                    build.source_dir = whole.source_dir
                self._prepare(build, block)
                prepare.enter_start_dir(build)
                self._make(build, block)
                self._finish(build)
        self._announcing = True

    def _prepare(self, build: RunningBuild, block: EasyBlock) -> None:
        self._step("extract", build, partial(prepare.extract, build, block), build.recipe.sources)
        patches = [patch for patch in build.recipe.patches if not patch.after_install]
        self._step("patch", build, partial(prepare.apply_patches, build), patches)

    def _make(self, build: RunningBuild, block: EasyBlock, *, fresh: bool = False) -> None:
        kind, recipe = type(block), build.recipe
        self._step("configure", build, partial(block.configure, build), kind.configure is not EasyBlock.configure)
        self._step("build", build, partial(block.compile, build), kind.compile is not EasyBlock.compile)
        tested = recipe["runtest"] or recipe.values.get("test_cmd") or block.tests_by_default
        self._step("test", build, partial(self._test, build, block, tested), tested or recipe["googletest"])
        self._free_prefix()
        if fresh and recipe["dontcreateinstalldir"] and not os.listdir(self._prefix):
            self._prefix.rmdir()
        self._step("install", build, partial(block.install, build))
        self._prefix.mkdir(exist_ok=True)
        if recipe.name == self._recipe.name and not build.is_extension:
            finishing.link_library_directories(self._prefix)

    def _test(self, build: RunningBuild, block: EasyBlock, by_its_easyblock: object) -> None:
        if by_its_easyblock:
            block.test(build)
        if build["googletest"]:
            run_googletest(build, build["googletest"])

    def _finish(self, build: RunningBuild) -> None:
        self._step("postproc", build, partial(finishing.postprocess, build), finishing.has_postprocessing(build))
        finishing.fix_shebangs(build, self._surroundings.host_python)
        finishing.link_library_directories(self._prefix)

    def _describe(self, build: RunningBuild) -> Environment:
        """The package's environment, as far as it is installed."""
        whole = build if build.recipe.parameters is self._recipe.parameters else self._like(build, self._recipe)
        paths = [*self._block.module_paths(whole).items()]
        for block, recipe in self._blocks:
            paths += block.module_paths(self._like(build, recipe)).items()
        variables = self._block.module_variables(whole).items()
        return describe_environment(self._recipe.module, self._prefix, self._recipe, whole.templates, paths, variables)

    def _check(self, env: dict[str, str], build: RunningBuild | None) -> None:
        """In an empty directory."""
        check = self._start(self._recipe, self._work / "check", env)
        if build:
            check.build_dir, check.source_dir = build.build_dir, build.source_dir
        package = self._assignment.package
        check.thorough = package.reported or not build
        sanity.check_package(check, self._block)
        check_binaries(
            check, self._work, asked_capabilities(package, self._assignment.settings), prebuilt=self._block.prebuilt
        )
        chosen = self._recipe.values.get("sanity_check_components", ())
        for part, recipe in self._parts:
            if part.parameter == "exts_list":
                known = part.version or self._assignment.registry.find(recipe.easyblock)
                block = self._assignment.registry.create(recipe) if known else EasyBlock()
                with self._within(recipe, "extension"):
                    sanity.check_extension(self._like(check, recipe, is_extension=True), block)
            elif part.version and (self._recipe.values.get("sanity_check_all_components") or part.name in chosen):
                with self._within(recipe, "component"):
                    sanity.check_package(self._like(check, recipe), self._assignment.registry.create(recipe))
        checks = {type(block).check: (block, recipe) for block, recipe in (*self._blocks, (self._block, self._recipe))}
        for block, recipe in checks.values():
            block.check(self._like(check, recipe))
        for trial in check["trials"]:
            check.trial(**trial)

    def _start(self, recipe: Recipe, directory: Path, env: dict[str, str] | None = None) -> RunningBuild:
        directory.mkdir(parents=True, exist_ok=True)
        variables = {} if env else self._surroundings.toolchain_variables
        env = env or self._surroundings.for_building()
        templates = self._surroundings.templates(env)
        return RunningBuild(
            recipe,
            self._prefix,
            directory,
            env,
            self._channels,
            self._work,
            self._files,
            templates,
            variables,
            self._assignment.settings.environ,
            self._assignment.package.capabilities,
        )

    def _start_part(self, part: Part, recipe: Recipe, directory: Path) -> RunningBuild:
        build = self._start(recipe, directory)
        build.is_extension = part.parameter == "exts_list"
        for option in unknown_options(part, recipe):
            build.warn(f"{part.name}: {part.easyblock} has no option '{option}', so it has no effect")
        return build

    def _like(self, build: RunningBuild, recipe: Recipe, *, is_extension: bool = False) -> RunningBuild:
        other = copy.copy(build)
        other.recipe, other.is_extension = recipe, is_extension
        return other

    @contextlib.contextmanager
    def _within(self, recipe: Recipe, kind: str) -> Iterator[None]:
        self._channels.log.say(f"{kind}: {recipe.name} {recipe.version}")
        try:
            yield
        except BuildError as error:
            error.args = (f"in the {kind} {recipe.name}, {error}", *error.args[1:])
            raise

    def _step(self, name: str, build: RunningBuild, action: Callable[[], object], wanted: object = True) -> None:
        if wanted and name not in build.recipe["skipsteps"]:
            self._announce(name)
            if hook := self._hooks.get("before_step"):
                hook(name, build)
            action()
            if hook := self._hooks.get("after_step"):
                hook(name, build)

    def _announce(self, step: str) -> None:
        self._channels.log.say(f"step: {step}")
        if self._announcing:
            self._channels.send(StepStarted(step, self._channels.log.offset))


def _touches_prefix_early(recipe: Recipe) -> bool:
    own = [name for name in recipe.values if "cmd" in name and "install" not in name]
    texts = (str(recipe.values.get(name)) for name in (*_BEFORE_INSTALL, *own, "components"))
    early = recipe["buildininstalldir"] or "install" in recipe["skipsteps"]
    return early or any("install" in text or "EBROOT" + recipe.name.upper() in text for text in texts)
