"""The steps of one package's build, from unpacking to the sanity check."""

import contextlib
import copy
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import BuildError, Error
from buildtool.base.files import remove_tree
from buildtool.build.api import EasyBlock
from buildtool.hooks.loading import load_hooks
from buildtool.node.host import HostPackage
from buildtool.pipeline import finishing, source_steps
from buildtool.pipeline.build_directory import RESUMABLE, Point
from buildtool.pipeline.build_environment import BuildEnvironment
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.pipeline.checkpoints import Checkpoints
from buildtool.pipeline.checks import sanity
from buildtool.pipeline.checks.binaries import check_binaries
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.pipeline.googletest import run_googletest
from buildtool.plan.checks.node_checks import asked_capabilities
from buildtool.plan.decision import BuildWhole, Extend
from buildtool.process.events import StepStarted
from buildtool.recipes.extensions import Part, parts_of, unknown_options
from buildtool.recipes.recipe import Recipe
from buildtool.sources.fetch import Fetched
from buildtool.sources.unpack import unpack
from buildtool.store.environment import Environment, describe_environment
from buildtool.store.receipt import Receipt
from buildtool.store.transaction import Transaction

_BEFORE_INSTALL = ("preconfigopts", "configopts", "prebuildopts", "buildopts", "pretestopts", "testopts", "sources")


class Built(NamedTuple):
    """What the receipt learns from a build."""

    environment: Environment
    host: tuple[HostPackage, ...]
    build_host: tuple[HostPackage, ...]
    cpu_target: str
    stood_on: dict[str, str]


class Pipeline:
    def __init__(self, spec: BuildSpec, work: Path, sources: Sequence[Fetched]) -> None:
        self._spec, self._work = spec, work
        self._files = {source.filename: source.path for source in sources}
        self._recipe, self._prefix, self._channels = spec.recipe, spec.prefix, spec.channels
        self._block = spec.registry.create(self._recipe)
        self._parts = [(part, spec.registry.recipe_of(self._recipe, part)) for part in parts_of(self._recipe)[1:]]
        recipes = {recipe.easyblock: recipe for part, recipe in self._parts if part.version}
        self._blocks = [*((spec.registry.create(each), each) for each in recipes.values())]
        self._environment = BuildEnvironment(spec, work)
        self.checkpoints = Checkpoints(spec, self._environment, work, sources)
        self._hooks = load_hooks(spec.settings.hooks)
        self._build_dir = self._prefix if self._recipe["buildininstalldir"] else work / "build"
        self._free_prefix: Callable[[], None] = lambda: None
        self._announcing = True
        self._done: Sequence[str] = ()

    def build(self, transaction: Transaction | None, resume: Point | None, *, mounted: bool = False) -> Built:
        """Unless its stage is `mounted` on the prefix, the old install moves aside before anything may write there."""
        decision = self._spec.package.decision
        if transaction and not mounted:
            self._free_prefix = transaction.move_aside
        if transaction and len(self._recipe.rounds()) == 1 and not self._recipe.values.get("components"):
            self.checkpoints.transaction = transaction
        if _touches_prefix_early(self._recipe) or isinstance(decision, Extend):
            self._free_prefix()
        if not isinstance(decision, BuildWhole):
            build = self._start(self._recipe, self._build_dir)
        else:
            build = self._go_on_from(resume) if resume else self._build_itself()
        self.checkpoints.transaction = None
        self._step("extensions", build, partial(self._extend, build), self._wanted_extensions())
        if isinstance(decision, BuildWhole):
            self._finish(build)
        environment = self._describe(build)
        env = self._environment.for_checking(environment)
        self._step("sanitycheck", build, partial(self._check, env, build))
        around = self._environment
        return Built(environment, around.host, around.build_host, around.cpu_target, around.stood_on)

    def restore(self, transaction: Transaction, archive: Path, receipt: Receipt, *, mounted: bool = False) -> Built:
        self._announce("restore")
        if not mounted:
            transaction.move_aside()
        unpack(archive, "the archive", self._prefix)
        build = self._start(self._recipe, self._work / "build", {"PATH": ""})
        self._step(
            "sanitycheck", build, partial(self._check, self._environment.for_checking(receipt.environment), build)
        )
        return Built(receipt.environment, receipt.host, receipt.build_host, receipt.cpu_target, {})

    def test(self) -> None:
        """Check the installed package."""
        self._announce("sanitycheck")
        self._check(self._environment.for_testing(), None)

    def _build_itself(self) -> CurrentBuild:
        for number, recipe in enumerate(self._recipe.rounds()):
            if number and self._build_dir != self._prefix:
                remove_tree(self._build_dir)
            build = self._start(recipe, self._build_dir)
            if not number and build["build_info_msg"]:
                build.tell(build["build_info_msg"])
            self._prepare(build, self._block)
            ended_in = self._build_components() if self._block.builds_components(build) else None
            source_steps.enter_start_dir(build)
            build.cwd = ended_in or build.cwd
            self._make(build, self._block, fresh=not number)
        return build

    def _go_on_from(self, point: Point) -> CurrentBuild:
        build = self._start(self._recipe.rounds()[0], self._build_dir)
        build.cwd, build.source_dir = Path(point.cwd), Path(point.source_dir)
        build.env |= point.env
        self._done = RESUMABLE[: RESUMABLE.index(point.step)]
        self._make(build, self._block, fresh=True)
        self._done = ()
        return build

    def _build_components(self) -> Path | None:
        """All are unpacked first, since one may reach into another's sources. Gives where the last one ended."""
        components = [
            (self._start_part(part, recipe, self._build_dir), self._spec.registry.create(recipe))
            for part, recipe in self._parts
            if part.parameter == "components" and part.version
        ]
        for build, block in components:
            self._prepare(build, block)
        for build, block in components:
            with self._within(build.recipe, "component"):
                build.env = self._environment.for_building(self._describe(build))
                source_steps.enter_start_dir(build, of_component=True)
                self._make(build, block)
                self._finish(build)
        return components[-1][0].cwd if components else None

    def _wanted_extensions(self) -> list[tuple[Part, Recipe]]:
        wanted = {part.position for part in self._spec.package.parts if part.parameter == "exts_list"}
        return [
            (part, recipe)
            for part, recipe in self._parts
            if part.parameter == "exts_list" and part.version and part.position in wanted
        ]

    def _extend(self, whole: CurrentBuild) -> None:
        install = self._spec.package.install
        by_easybuild = isinstance(self._spec.package.decision, Extend) and install and not install.receipt
        self._announcing = False  # A bundle has hundreds, and the live view and the report show one step for all.
        for part, recipe in self._wanted_extensions():
            block = self._spec.registry.create(recipe)
            # Recipes reach it by this name. A resumed build has it already, and a bundle may list a name twice.
            directory = self._work / "build" / re.sub("[^A-Za-z0-9_]", "", part.name)
            if directory == self._work / "build" or whole.source_dir.is_relative_to(directory):
                directory = self._work / "build" / f"extension-{part.position}"
            remove_tree(directory)
            build = self._start_part(part, recipe, directory, self._describe(whole))
            build.run_templates = {**build.run_templates, "builddir": str(whole.build_dir)}
            if by_easybuild and sanity.is_present(build, block):
                continue
            with self._within(recipe, "extension"):
                if not recipe.sources:
                    build.source_dir = whole.source_dir
                self._prepare(build, block)
                source_steps.enter_start_dir(build)
                self._make(build, block)
                self._finish(build)
        self._announcing = True

    def _prepare(self, build: CurrentBuild, block: EasyBlock) -> None:
        self._step("extract", build, partial(source_steps.extract, build, block), build.recipe.sources)
        patches = [patch for patch in build.recipe.patches if not patch.after_install]
        self._step("patch", build, partial(source_steps.apply_patches, build), patches)

    def _make(self, build: CurrentBuild, block: EasyBlock, *, fresh: bool = False) -> None:
        kind, recipe = type(block), build.recipe
        self._step("configure", build, partial(block.configure, build), kind.configure is not EasyBlock.configure)
        self._step("build", build, partial(block.compile, build), kind.compile is not EasyBlock.compile)
        tested = recipe["runtest"] or recipe.values.get("test_cmd") or block.tests_by_default
        self._step("test", build, partial(self._test, build, block, tested), tested or recipe["googletest"])
        self._free_prefix()
        if fresh and recipe["dontcreateinstalldir"] and not (os.listdir(self._prefix) or self._prefix.is_symlink()):
            self._prefix.rmdir()
        self._step("install", build, partial(block.install, build))
        self._prefix.mkdir(exist_ok=True)
        if recipe.name == self._recipe.name and not build.is_extension:
            finishing.link_library_directories(self._prefix)

    def _test(self, build: CurrentBuild, block: EasyBlock, by_its_easyblock: object) -> None:
        if by_its_easyblock:
            block.test(build)
        if build["googletest"]:
            run_googletest(build, build["googletest"])

    def _finish(self, build: CurrentBuild) -> None:
        self._step("postproc", build, partial(finishing.postprocess, build), finishing.has_postprocessing(build))
        finishing.fix_shebangs(build, self._environment.host_python)
        finishing.link_library_directories(self._prefix)

    def _describe(self, build: CurrentBuild) -> Environment:
        """The package's environment, as far as it is installed."""
        whole = build if build.recipe.parameters is self._recipe.parameters else self._like(build, self._recipe)
        paths = [*self._block.module_paths(whole).items()]
        for block, recipe in self._blocks:
            paths += block.module_paths(self._like(build, recipe)).items()
        variables = self._block.module_variables(whole).items()
        return describe_environment(self._recipe.module, self._prefix, self._recipe, whole.templates, paths, variables)

    def _check(self, env: dict[str, str], build: CurrentBuild | None) -> None:
        """In an empty directory."""
        check = self._start(self._recipe, self._work / "check", env)
        if build:
            check.build_dir, check.source_dir = build.build_dir, build.source_dir
        package = self._spec.package
        check.thorough = package.reported or not build
        sanity.check_package(check, self._block)
        check_binaries(
            check, self._work, asked_capabilities(package, self._spec.settings), prebuilt=self._block.prebuilt
        )
        chosen = self._recipe.values.get("sanity_check_components", ())
        for part, recipe in self._parts:
            if part.parameter == "exts_list":
                known = part.version or self._spec.registry.find(recipe.easyblock)
                block = self._spec.registry.create(recipe) if known else EasyBlock()
                with self._within(recipe, "extension"):
                    sanity.check_extension(self._like(check, recipe, is_extension=True), block)
            elif part.version and (self._recipe.values.get("sanity_check_all_components") or part.name in chosen):
                with self._within(recipe, "component"):
                    sanity.check_package(self._like(check, recipe), self._spec.registry.create(recipe))
        checks = {type(block).check: (block, recipe) for block, recipe in (*self._blocks, (self._block, self._recipe))}
        for block, recipe in checks.values():
            block.check(self._like(check, recipe))
        for trial in check["trials"]:
            check.trial(**trial)

    def _start(
        self, recipe: Recipe, directory: Path, env: dict[str, str] | None = None, so_far: Environment | None = None
    ) -> CurrentBuild:
        directory.mkdir(parents=True, exist_ok=True)
        variables = {} if env else self._environment.toolchain_variables
        env = env or self._environment.for_building(so_far)
        templates = self._environment.templates(env)
        return CurrentBuild(
            recipe,
            self._prefix,
            directory,
            env,
            self._channels,
            self._work,
            self._files,
            templates,
            variables,
            self._spec.settings,
            self._spec.package.capabilities,
        )

    def _start_part(
        self, part: Part, recipe: Recipe, directory: Path, so_far: Environment | None = None
    ) -> CurrentBuild:
        build = self._start(recipe, directory, so_far=so_far)
        build.is_extension = part.parameter == "exts_list"
        for option in unknown_options(part, recipe):
            build.warn(f"{part.name}: {part.easyblock} has no option '{option}', so it has no effect")
        return build

    def _like(self, build: CurrentBuild, recipe: Recipe, *, is_extension: bool = False) -> CurrentBuild:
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

    def _step(self, name: str, build: CurrentBuild, action: Callable[[], object], wanted: object = True) -> None:
        if not wanted or name in build.recipe["skipsteps"] or name in self._done:
            return
        self._announce(name)
        self.checkpoints.begin(name, build)
        try:
            if hook := self._hooks.get("before_step"):
                hook(name, build)
            action()
            if hook := self._hooks.get("after_step"):
                hook(name, build)
        except Error:
            self.checkpoints.fail(name, build)
            raise
        self.checkpoints.end(name)

    def _announce(self, step: str) -> None:
        self._channels.log.say(f"step: {step}")
        if self._announcing:
            self._channels.send(StepStarted(step, self._channels.log.offset))


def _touches_prefix_early(recipe: Recipe) -> bool:
    own = [name for name in recipe.values if "cmd" in name and "install" not in name]
    texts = (str(recipe.values.get(name)) for name in (*_BEFORE_INSTALL, *own, "components"))
    early = recipe["buildininstalldir"] or "install" in recipe["skipsteps"]
    return early or any("install" in text or "EBROOT" + recipe.name.upper() in text for text in texts)
