"""What holds for every easyblock in easyblocks/. A new one is covered without an edit here."""

import functools
import importlib
import json
import pkgutil
import re
import subprocess
from pathlib import Path, PurePath
from types import SimpleNamespace

import pytest
from support import contract
from support.sandbox import Sandbox

import easyblocks
from buildtool.base.answer_cache import Cache
from buildtool.build.api import EasyBlock
from buildtool.build.registry import Registry, merged
from buildtool.recipes.parameters import STEPS
from buildtool.recipes.value_types import Shape

pytestmark = pytest.mark.xdist_group("contract")  # The tests share a few runs of bt.

VERSION = "1.2.3"
DEPENDENCIES = {"EB_UCX_Plugins": [("CUDA", "12.0")]}
"""For the easyblocks that take the list of what they install from their dependencies."""
UNFILLED_TEMPLATE = re.compile(r"%\(\w+\)s")


def shipped():
    for each in pkgutil.iter_modules(easyblocks.__path__):
        module = importlib.import_module(f"easyblocks.{each.name}")
        for value in vars(module).values():
            if isinstance(value, type) and issubclass(value, EasyBlock) and value.__module__ == module.__name__:
                yield value


SHIPPED = list(shipped())


class Survey:
    """What the real `bt` does with some easyblocks. It runs once for all of them, which keeps the test quick.

    `source` imports or defines each name. Beside X, the site gets SubX with no body, and ProbedX.
    """

    def __init__(self, top, names, source):
        self.top, self.names, self.site_file = top, names, top / "site_easyblocks.py"
        subclasses = [f"class Sub{name}({name}): pass\nclass Probed{name}(Probe, {name}): pass" for name in names]
        self.site_file.write_text("\n".join([Path(contract.__file__).read_text(), source, *subclasses]))
        self.registry = Registry(SimpleNamespace(include_easyblocks=(str(self.site_file),)), Cache())

    @functools.cached_property
    def plan(self):
        return self._plan("")

    @functools.cached_property
    def plan_of_subclasses(self):
        return self._plan("Sub")

    @functools.cached_property
    def empty_installs(self):
        """The outcome for each, of an install that leaves out every step but the sanity check."""
        bt = Sandbox(self.top / "install")
        skipped = [step for step in STEPS if step != "sanitycheck"]
        paths = []
        for name in self.names:
            needed = self._dependencies(name)
            for dependency in needed:
                bt.recipe(*dependency)
            paths.append(bt.recipe(name, VERSION, easyblock=f"Probed{name}", skipsteps=skipped, dependencies=needed))
        done = self._run(bt, "install", *paths, "--keep-going")
        assert done.stdout, done.stderr
        outcomes = {entry["outcome"]["module"]: entry["outcome"] for entry in json.loads(done.stdout)["entries"]}
        return {name: outcomes[f"{name}/{VERSION}"] for name in self.names}

    def _dependencies(self, name):
        """Empty packages stand in for these, so that the host needs no interpreter."""
        declared, needed = self.registry.declarations(name), [*DEPENDENCIES.get(name, ())]
        if declared.is_alias:
            needed.append((name, f"{VERSION}.4"))
        if declared.interpreter:
            needed.append((declared.interpreter, "3.12.1"))
        return needed

    def _plan(self, prefix):
        """The problems of each one's minimal recipe, without the recipe's path and its quoted line."""
        bt = Sandbox(self.top / f"plan{prefix}")
        done = self._run(bt, "plan", *(bt.recipe(name, VERSION, easyblock=prefix + name) for name in self.names))
        assert '"packages"' in done.stdout, f"there is no plan: {done.stderr}"
        return {
            package["module"].partition("/")[0]: [
                (problem["kind"], problem["message"].splitlines()[0].replace(str(bt.top), ""))
                for problem in package["problems"]
            ]
            for package in json.loads(done.stdout)["packages"]
        }

    def _run(self, bt, *arguments):
        try:
            return bt(*arguments, "--json", f"--include-easyblocks={self.site_file}", status=None)
        finally:
            bt.close()


def breaches(block, survey):
    """Each way in which an easyblock breaks the contract."""
    name = block.__name__
    if survey.registry.find(name) is not block:
        return ["the registry does not find it by its name"]
    return [*parameter_breaches(block), *subclass_breaches(name, survey), *sanity_breaches(block, survey)]


def parameter_breaches(block):
    for name, parameter in merged(block, "parameters").items():
        if parameter.implemented and not parameter.help.strip():
            yield f"{name} has no help"
        if not isinstance(parameter.shape, Shape):
            yield f"{name} has no type"
        elif parameter.default is not None and not parameter.shape.accepts(parameter.default):
            yield f"the default of {name} is not {parameter.shape.description}"


def subclass_breaches(name, survey):
    if survey.registry.declarations(f"Sub{name}") != survey.registry.declarations(name):
        yield "a subclass with no body declares something else"
    if (inherited := survey.plan_of_subclasses[name]) != survey.plan[name]:
        yield f"a subclass with no body has other problems: {inherited}, not {survey.plan[name]}"


def sanity_breaches(block, survey):
    outcome = survey.empty_installs[block.__name__]
    failure = outcome["failure"]
    logged = re.search(f"{contract.MARK}(.*)", Path(outcome["log"]).read_text())
    if not logged:
        yield f"its sanity check cannot be worked out: {failure}"
        return
    found = json.loads(logged[1])
    yield from path_breaches(found["paths"])
    if isinstance(found["commands"], str):
        yield "its sanity commands are a text, not a list"
    else:
        yield from command_breaches([*found["commands"], found["presence_test"]])
    if found["syntax_error_in_check"]:
        yield f"bash cannot parse a command of its check: {found['syntax_error_in_check']}"
    installs_nothing = block.is_alias or block.install is EasyBlock.install
    if not installs_nothing and not (failure and failure["step"] == "sanitycheck"):
        yield "its sanity check passes on an empty prefix"


def path_breaches(paths):
    for kind, entries in paths.items():
        if kind not in ("files", "dirs") or not isinstance(entries, list):
            yield f"its sanity paths have {kind!r}: {entries!r}, not a list of files or dirs"
            continue
        for entry in entries:
            for path in [entry] if isinstance(entry, str) else entry:
                if PurePath(path).is_absolute() or ".." in PurePath(path).parts:
                    yield f"the sanity path {path} is not relative to the prefix"
                if UNFILLED_TEMPLATE.search(path):
                    yield f"the sanity path {path} has an unfilled template"


def command_breaches(commands):
    for command in filter(None, commands):
        if UNFILLED_TEMPLATE.search(command.replace("%(parallel)s", "")):  # `Build.run` fills that one.
            yield f"the sanity command {command} has an unfilled template"
        elif subprocess.run(["bash", "-n", "-c", command.replace("%(parallel)s", "1")], capture_output=True).returncode:
            yield f"bash cannot parse the sanity command {command}"


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    imports = "\n".join(f"from {block.__module__} import {block.__name__}" for block in SHIPPED)
    return Survey(tmp_path_factory.mktemp("shipped"), [block.__name__ for block in SHIPPED], imports)


@pytest.mark.parametrize("block", SHIPPED, ids=lambda block: block.__name__)
def test_an_easyblock_keeps_the_contract(block, survey):
    assert breaches(block, survey) == []


SOUND = """
from buildtool.build.api import FLAG, TEXT, EasyBlock, Parameter

class Sound(EasyBlock):
    def install(self, build): build.run("make install")
"""
BAD = {
    "NoHelp": ("parameters = {'x': Parameter(TEXT, '', '')}", "x has no help"),
    "NoType": ("parameters = {'x': Parameter(str, '', 'Help.')}", "x has no type"),
    "WrongDefault": ("parameters = {'x': Parameter(FLAG, 'no', 'Help.')}", "default of x is not True or False"),
    "ByName": (
        "def problems(self, recipe): return [] if recipe.easyblock == 'ByName' else [('name', 'refused')]",
        "subclass with no body has other problems",
    ),
    "ForgetfulBase": (
        "def __init_subclass__(cls): cls.parameters = {'x': Parameter(TEXT, '', 'Help.')}",
        "subclass with no body declares something else",
    ),
    "NoPaths": ("def sanity_paths(self, build): return {}", "passes on an empty prefix"),
    "AbsolutePath": ("def sanity_paths(self, build): return {'files': ['x', ('y', '/bin/sh')]}", "sh is not relative"),
    "PathTemplate": ("def sanity_paths(self, build): return {'files': ['bin/%(name)s']}", "unfilled template"),
    "MisspeltKind": ("def sanity_paths(self, build): return {'file': ['x'], 'dirs': ['y']}", "have 'file'"),
    "PathsAsText": ("def sanity_paths(self, build): return {'dirs': 'bin'}", "not a list of files or dirs"),
    "CommandsAsText": ("def sanity_commands(self, build): return 'true'", "a text, not a list"),
    "CommandTemplate": ("def sanity_commands(self, build): return ['ls \"%(installdir)s\"']", "unfilled template"),
    "OpenQuote": ("def sanity_commands(self, build): return ['echo \"']", "cannot parse the sanity command"),
    "OpenPresenceTest": ("def presence_test(self, build, name): return 'true &&'", "cannot parse the sanity command"),
    "OpenTrial": ("def check(self, build): build.run('false'); build.trial('it', 'if true')", "status 2: if true"),
    "CrashingCommands": ("def sanity_commands(self, build): return [1 / 0]", "cannot be worked out"),
    "CrashingCheck": ("def check(self, build): build.no_such_thing()", "cannot be worked out"),
}
"""For each bad easyblock, its body and the one breach that it must be found to have."""


@pytest.fixture(scope="module")
def bad_survey(tmp_path_factory):
    classes = "".join(f"class {name}(Sound):\n    {body}\n" for name, (body, _) in BAD.items())
    return Survey(tmp_path_factory.mktemp("bad"), ["Sound", *BAD], SOUND + classes)


def test_the_base_of_the_bad_easyblocks_is_sound(bad_survey):
    assert breaches(bad_survey.registry.find("Sound"), bad_survey) == []


@pytest.mark.parametrize("name", BAD)
def test_a_bad_easyblock_breaks_the_contract(name, bad_survey):
    [breach] = breaches(bad_survey.registry.find(name), bad_survey)
    assert BAD[name][1] in breach


def test_an_easyblock_in_a_file_of_another_name_breaks_the_contract(survey):
    assert breaches(type("Misplaced", (EasyBlock,), {}), survey) == ["the registry does not find it by its name"]


def test_an_easyblock_that_crashes_the_plan_breaks_the_contract(tmp_path):
    survey = Survey(tmp_path, ["Crash"], f"{SOUND}class Crash(Sound):\n    def problems(self, recipe): return 1 / 0")
    with pytest.raises(AssertionError, match=r"(?s)there is no plan.*Crash"):
        breaches(survey.registry.find("Crash"), survey)


def test_the_contract_covers_generic_easyblocks_and_those_of_one_package():
    assert {"ConfigureMake", "EB_FFTW_period_MPI"} <= {block.__name__ for block in SHIPPED}
