"""One extension of a build: its directories, and what its recipe and its easyblock allow."""

import inspect
import re
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from buildtool.base.digest import digest
from buildtool.build.api import EasyBlock
from buildtool.pipeline.build_spec import BuildSpec, UnitSpec
from buildtool.pipeline.extensions.record import KeptOutline
from buildtool.pipeline.pipeline import Unit
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import fill

TREES = "extension-trees"
"""The folder of the work directory in which each extension has one of its own."""
_OWN_COMMANDS = (
    *("preconfigopts", "prebuildopts", "pretestopts", "preinstallopts", "postinstallcmds"),
    *("skipsteps", "buildininstalldir", "googletest"),
)
_WORDS_AND_PATHS = ("configopts", "buildopts", "testopts", "installopts", "start_dir", "install_src")
_LEAVES_ITS_BUILD = re.compile(r"[;&|`\n]|\$\(|%\(builddir\)s|\.\./")
"""What, in one of `_WORDS_AND_PATHS`, starts a command of the recipe's own or may name the directory of another."""
_OUTSIDE_THE_BUILD = {
    *("tools", "problems", "module_paths", "module_variables", "provides", "preload"),
    *("sanity_paths", "sanity_commands", "default_module", "presence_test", "check"),
}
"""The methods that a subclass may override and still be built as its base class outlines it."""
_AFTER_EXTENSIONS = ("sanity_check_", "enhance_sanity_check", "postinstallcmds", "postinstallmsgs", "trials", "tests")
_IN_EACH_KEY = ("exts_list", "exts_default_options", "exts_classmap")
_BUILD_DIRECTORY = re.compile(r"(?:%\(builddir\)s[\\'\"]*|\.\.)/+(?:\.\.?/+)*([^/\s'\";&|]+)")
_RELATIVE_NAME = re.compile(r"(?:^|[\s'\"=])(?:\./)?([\w*]+)")


class Unpacked(NamedTuple):
    """What unpacking an extension has left for its build, which runs in another process."""

    source_dir: Path
    variables: dict[str, str]
    events: tuple[object, ...] = ()


@dataclass
class Extension:
    part: UnitSpec
    key: str
    """A digest of all that it is made from, but for the other extensions."""
    directory: Path
    """Where its sources are unpacked."""
    folder: Path
    """Where its tree, its log and its record are."""
    prefix: Path
    can_be_outlined: bool
    is_reached_into: bool
    """Whether the recipe names its `directory` elsewhere, which a reused extension would not have."""
    keeps_sources: bool = True
    """Whether its `directory` stays after a build aside."""
    outline: KeptOutline | None = None
    unpacked: Unpacked | None = None
    """Set while its `directory` holds sources that no build has touched."""

    @property
    def recipe(self) -> Recipe:
        return self.part.recipe

    @property
    def destdir(self) -> Path:
        return self.folder / "tree"

    @property
    def tree(self) -> Path:
        return Path(f"{self.destdir}{self.prefix}")

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def record(self) -> Path:
        return self.folder / "record.json"


def extensions_to_build(whole: Unit) -> list[Extension]:
    spec = whole.pipeline.spec
    shared, reached = _shared_inputs(spec), _reached_directories(spec)
    patterns = [name for name in reached if re.search(r"[*?\[]", name)]
    extensions, seen = [], Counter[str]()
    for part in spec.parts:
        if part.kind != "extension" or not part.wanted:
            continue
        directory = _directory(whole, part)
        # One that is listed again replaces the first, in the prefix and in its directory.
        earlier = seen[directory.name.lower()]
        seen[directory.name.lower()] += 1
        key = digest([shared, part.inputs, earlier])
        can_be_outlined = not (earlier or spec.extends) and _is_plain(spec, part)
        is_reached_into = directory.name in reached or any(fnmatchcase(directory.name, each) for each in patterns)
        folder = spec.work / TREES / key
        extensions.append(Extension(part, key, directory, folder, spec.prefix, can_be_outlined, is_reached_into))
    if extensions and spec.recipe["postinstallcmds"]:  # They run in the directory of the last one.
        extensions[-1].is_reached_into = True
    if all(each.can_be_outlined for each in extensions):  # Nobody knows what any other kind of build reads.
        for extension in extensions:
            extension.keeps_sources = extension.is_reached_into
    return extensions


def _shared_inputs(spec: BuildSpec) -> str:
    assert spec.inputs
    others = (*_AFTER_EXTENSIONS, *_IN_EACH_KEY)
    parameters = {name: value for name, value in spec.inputs.parameters.items() if not name.startswith(others)}
    components = [part.inputs for part in spec.parts if part.kind == "component"]
    return digest([parameters, components, spec.inputs.of_every_step, sorted(spec.inputs.builds.items())])


def _directory(whole: Unit, part: UnitSpec) -> Path:
    """Recipes reach it by the extension's name, so it has that unless the package's own sources are there."""
    top = whole.pipeline.spec.work / "build"
    directory = top / _directory_name(part.recipe)
    if directory == top or whole.build.source_dir.is_relative_to(directory):
        return top / f"extension-{part.position}"
    return directory


def _directory_name(recipe: Recipe) -> str:
    return re.sub("[^A-Za-z0-9_]", "", recipe.name)


def _reached_directories(spec: BuildSpec) -> set[str]:
    """The names in the build directory that the recipe mentions outside their own build, as shell patterns."""
    reached = set(_RELATIVE_NAME.findall(" ".join(spec.recipe["postinstallcmds"])))  # They may start in it.
    for unit in (spec.package, *spec.parts):
        for parameter, value in unit.recipe.values.items():
            if parameter in _IN_EACH_KEY:
                continue
            text = repr(fill(value, unit.recipe.templates))
            if unit is spec.package and not unit.recipe.sources:
                text = text.replace("%(start_dir)s", "%(builddir)s/")
            names = _names_in_build_directory(text)
            if unit.kind == "extension" and parameter != "sanity_check_commands":
                names.discard(_directory_name(unit.recipe))
            reached |= names
    return reached


def _names_in_build_directory(text: str) -> set[str]:
    names = _BUILD_DIRECTORY.findall(text)
    if re.search(r"%\(builddir\)s[/\\'\"]*(\s|;|&)", text):  # A command goes there, and may then use any relative path.
        names += _RELATIVE_NAME.findall(text)
    if re.search(r"\bfind\s+[\\'\"]*%\(builddir\)s", text):
        names.append("*")
    return {re.sub(r"[$%{].*", "*", name) for name in names}


def _is_plain(spec: BuildSpec, part: UnitSpec) -> bool:
    """Whether all that runs in its build is what the easyblock's `outline` was written for."""
    recipe = part.recipe
    if spec.site.hooks.keys() & {"before_step", "after_step"} or not recipe.sources:
        return False
    if any(recipe[name] for name in _OWN_COMMANDS) or any(source.extract_cmd for source in recipe.sources):
        return False
    if any(_LEAVES_ITS_BUILD.search(str(recipe.values.get(name, ""))) for name in _WORDS_AND_PATHS):
        return False
    return not any(patch.after_install for patch in recipe.patches) and _outlines_itself(part.easyblock)


def _outlines_itself(block: type[EasyBlock]) -> bool:
    """Whether it has an `outline`, and no subclass has changed the build since that was defined."""
    if block.outline is EasyBlock.outline:
        return False
    for each in block.__mro__:
        if "outline" in vars(each):
            break
        methods = {name for name, value in vars(each).items() if inspect.isroutine(value) or type(value) is property}
        if methods - _OUTSIDE_THE_BUILD - {"__annotate__", "__annotate_func__"}:
            return False
    return True
