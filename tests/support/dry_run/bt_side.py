"""What bt's pipeline does with a recipe, when its commands are written down and not run."""

import contextlib
import functools
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from buildtool.base.traversal import closure
from buildtool.build.protocol import CommandResult
from buildtool.install import build_spec
from buildtool.install.dependencies import Loaded
from buildtool.install.job import Job
from buildtool.install.run import Run
from buildtool.operations.observer import Observer
from buildtool.operations.planning import plan
from buildtool.operations.request import InstallRequest
from buildtool.operations.stages import read_stage
from buildtool.operations.workspace import open_workspace
from buildtool.pipeline import current_build, source_steps, steps
from buildtool.pipeline.build_spec import Channels, Inputs
from buildtool.pipeline.checks import sanity
from buildtool.pipeline.extensions.attempts import Attempts
from buildtool.pipeline.extensions.extension import extensions_to_build
from buildtool.pipeline.jobs.build import build as build_package
from buildtool.pipeline.pipeline import Pipeline
from buildtool.recipes.extensions import parts_of
from buildtool.settings.reading import read_settings
from buildtool.store.easybuild_installs import read_foreign_module
from support.dry_run import stand_ins
from support.easybuild import CORPUS
from support.sandbox import PROGRAMS


def _nothing(*arguments, **options):
    pass


def _giving(value):
    return contextlib.nullcontext(value)


_CHANNELS = Channels(
    parent=SimpleNamespace(send=_nothing, ask=_nothing),
    log=SimpleNamespace(say=_nothing, offset=0, secrets=SimpleNamespace(mask=str)),
    jobserver=SimpleNamespace(
        slots=stand_ins.JOBS,
        descriptors=(),
        share=lambda send, most: _giving(most),
        for_make=lambda send: _giving(f"-j{stand_ins.JOBS}"),
    ),
)
_LEFT_OUT = {
    "buildtool.pipeline.pipeline.Checkpoints": lambda *arguments: SimpleNamespace(
        reach=_nothing, fail=_nothing, forget=_nothing
    ),
    "buildtool.pipeline.current_build.limited_pipe": lambda pool, send, most: _giving((f"-j{most}", ())),
    "buildtool.pipeline.current_build.named_fifo": lambda pool, send, most, folder: _giving(f"-j{most}"),
    "buildtool.pipeline.current_build.CurrentBuild.trial": _nothing,
    "buildtool.pipeline.source_steps.unpack": lambda path, name, folder: (folder / name).touch(),
    "buildtool.pipeline.source_steps.guess_level": lambda *arguments: "<derived>",
    "buildtool.pipeline.checks.install.check_binaries": _nothing,
    "buildtool.pipeline.checks.sanity.refuse_leftovers": _nothing,
    "buildtool.pipeline.finishing.mend_leftovers": _nothing,
    "buildtool.pipeline.extensions.attempts._save": _nothing,
    "easyblocks.cargo.add_git_crate": _nothing,
    # It then runs pip, whose work it otherwise does itself.
    "easyblocks.support.python.direct.install_directly": _nothing,
}


@contextlib.contextmanager
def recorder(bt, tree, paths):
    """A function from a recipe's path to its record. Its second argument fills the prefix before the module is made."""
    env = bt.env | {"PATH": f"{PROGRAMS}:{bt.env['PATH']}"}  # As EasyBuild has it.
    options = {"robot-paths": str(CORPUS), "ignore-osdeps": "true", "rpath": "false", "accept-eula-for": ".*"}
    settings = read_settings({**options, "cuda-compute-capabilities": "8.0"}, env)
    with open_workspace(settings, Observer(), question="dry run") as workspace, contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, HOME=str(bt.home)))
        stage = read_stage(workspace, InstallRequest(recipes=tuple(map(str, paths))), Observer())
        run = Run("dry", "install", plan(stage), settings, workspace.registry, (), None, False)
        modules = dict(zip(paths, (recipe.module for recipe in stage.recipes), strict=True))
        recording = _Recording(tree, bt.top / "work")
        for target, replacement in (_LEFT_OUT | recording.replacements()).items():
            patches.enter_context(mock.patch(target, replacement))
        yield lambda path, furnish: recording.of(run, modules[path], furnish)


class _Recording:
    def __init__(self, tree, work):
        self._tree, self._work = tree, work
        self._run_step, self._enter_start_dir = steps._run_step, source_steps.enter_start_dir
        self._unpack, self._describe = current_build.CurrentBuild.unpack, Pipeline.describe
        self._loaded = functools.cache(self._read_stand_in)

    def replacements(self):
        return {
            "buildtool.install.build_spec.load_order": self._load_order,
            "buildtool.pipeline.current_build.run_command": self._command,
            "buildtool.pipeline.current_build.unpack": _nothing,
            "buildtool.pipeline.current_build.CurrentBuild.unpack": lambda *all_of: self._unpack_stand_in(*all_of),
            "buildtool.pipeline.current_build.CurrentBuild.copy": lambda build, source, target: _touch(source, target),
            "buildtool.pipeline.source_steps.enter_start_dir": self._start_dir,
            "buildtool.pipeline.steps._run_step": self._step,
            "buildtool.pipeline.steps.build_extensions": self._build_extensions,
            "buildtool.pipeline.checks.install.check_extensions": self._check_extensions,
            "buildtool.pipeline.checks.sanity._require": self._require,
            "buildtool.pipeline.jobs.build.describe_and_check": self._finish,
        }

    def of(self, run, module, furnish):
        """The record has the form of those that hooks.py writes."""
        job = Job(run, module, mock.Mock(parameters={}), "", _nothing, None, None)
        self._furnish, self._part, self._step_name = furnish, "", ""
        self._record = record = {"commands": [], "environments": [], "errors": [], "modules": [], "required": []}
        try:
            self._work.mkdir()
            job.prefix.mkdir(parents=True)
            (empty := self._work / "empty").touch()
            spec = build_spec.spec_for_building(job, self._work, build_spec.foundation_of(job), ())
            names = [file.filename for part in parts_of(job.recipe) for file in part.files]
            spec = spec.replace(files=dict.fromkeys(names, empty), inputs=Inputs({}, "", {}))
            record.update(
                scratch=str(self._work), prefix=str(job.prefix), build_dir=str(Pipeline(spec, _CHANNELS).build_dir)
            )
            receipt = SimpleNamespace(id="", environment=build_package(spec, _CHANNELS))
            receipt.dependencies = job.package.dependencies
            record["modules"] = [["", text] for text in job.module_file(receipt).render().files.values()]
        except Exception as error:
            record["failure"] = f"{type(error).__name__}: {error}"
        finally:
            for folder in (self._work, job.prefix):
                shutil.rmtree(folder, ignore_errors=True)
        return record

    def _read_stand_in(self, module):
        text = (self._tree / "modules" / "all" / f"{module}.lua").read_text()
        return Loaded(*read_foreign_module(text, "Lua", ""))

    def _load_order(self, modules, installs, packages):
        return {each: self._loaded(each) for each in closure(modules, lambda each: self._loaded(each).dependencies)}

    def _command(self, text, cwd, env, *arguments, **options):
        if (output := stand_ins.answer(text, env)) is None or self._step_name == "sanitycheck":
            environments = self._record["environments"]
            if env not in environments:
                environments.append(env)
            where = {"part": self._part, "step": self._step_name, "directory": os.path.normpath(cwd)}
            self._record["commands"].append({**where, "text": text, "environment": environments.index(env)})
        return CommandResult(output or "", 0)

    def _unpack_stand_in(self, build, source, into=None):
        self._unpack(build, source, into)
        stand_ins.unpack(Path(source.filename).name, into or build.build_dir)

    def _start_dir(self, build, *, of_component=False):
        top = build.build_dir if of_component else build.source_dir
        stand_ins.make_start_dir(top, build["start_dir"], build.fill("%(builddir)s"))
        with self._going_on():
            self._enter_start_dir(build, of_component=of_component)

    def _step(self, unit, step):
        """As in EasyBuild's dry run, a step that fails for lack of a file does not stop the next."""
        before = self._part, self._step_name
        is_own = unit.kind == "package" or (unit.kind, step.value) == ("component", "extract")
        self._part, self._step_name = "" if is_own else unit.build.recipe.name, step.value
        if (unit.kind, step.value) == ("package", "patch"):  # Copying a file into it would leave it without sources.
            stand_ins.make_start_dir(unit.build.source_dir, unit.build["start_dir"], unit.build.build_dir)
        with self._going_on():
            self._run_step(unit, step)
        self._part, self._step_name = before

    @contextlib.contextmanager
    def _going_on(self):
        try:
            yield
        except Exception as error:
            self._record["errors"].append([self._part, self._step_name, f"{type(error).__name__}: {error}"])

    def _build_extensions(self, whole, part_steps):
        """One after the other, in the prefix."""
        watch = SimpleNamespace(begin=_nothing, end=_nothing)
        for extension in extensions_to_build(whole):
            whole.build.cwd = Attempts(whole, part_steps).build_in_place(extension, watch).cwd or whole.build.cwd

    def _check_extensions(self, pipeline, check):
        for part in pipeline.spec.parts:
            if part.kind == "extension":
                sanity.check_extension(check.beside(part.recipe, is_extension=True), part.easyblock())

    def _require(self, build, wanted):
        self._record["required"] += wanted

    def _finish(self, package):
        self._furnish(package.build.prefix)
        package.environment = package.pipeline.describe(package.build)
        steps.run_steps(package, [steps.Step.SANITYCHECK])
        return package.environment


def _touch(source, target):
    """An easyblock may go on to change the mode of a file that it has copied."""
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
