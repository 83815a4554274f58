"""Unpack and outline an extension, and build it: aside into a tree of its own, or in the prefix."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.base.errors import Error
from buildtool.base.files import remove_tree
from buildtool.build.outline import ANY_LIBRARY, ANY_PROGRAM, ANYTHING, NeedsPrefix
from buildtool.pipeline import source_steps
from buildtool.pipeline.checks import sanity
from buildtool.pipeline.extensions import trees
from buildtool.pipeline.extensions.extension import TREES, Extension, Unpacked
from buildtool.pipeline.extensions.prefix_watch import PrefixWatch
from buildtool.pipeline.extensions.record import UNKNOWN, ExtensionRecord, KeptOutline
from buildtool.pipeline.pipeline import Unit
from buildtool.store.environment import Environment, describe_environment, loaded

_LIBRARY = re.compile(r"include/.*|lib(32|64)?/lib[^/]*\.(a|so[.\d]*)|(lib(32|64)?|share)/(pkgconfig|cmake)/.*")


class PartSteps(NamedTuple):
    """The two halves of the steps that an extension goes through."""

    unpack: Callable[[Unit], None]
    install: Callable[[Unit], None]


class Made(NamedTuple):
    """What an attempt tells the schedule."""

    looked_for: Collection[str] = ()
    provides: Collection[str] | None = None
    """None if it failed."""
    error: Error | None = None
    cwd: Path | None = None
    """The directory in which its build ended. None if it was not built."""


class Useless(NamedTuple):
    """An attempt after which the extension must be built again, and why."""

    way: Literal["aside", "in place"]
    reason: str


class Attempts:
    """`outline` and `build_aside` are each meant for a process of its own."""

    def __init__(self, whole: Unit, steps: PartSteps) -> None:
        self._whole, self._pipeline, self._steps = whole, whole.pipeline, steps

    def outline(self, extension: Extension) -> tuple[KeptOutline, Unpacked] | None:
        remove_tree(extension.directory)
        unit = self._start(extension)
        build, before = unit.build, dict(unit.build.env)
        self._steps.unpack(unit)
        unpacked = Unpacked(build.source_dir, dict(build.env.items() - before.items()))
        source_steps.enter_start_dir(build)
        if not (outline := unit.block.outline(build)):
            return None
        return KeptOutline(*(tuple(sorted(set(names))) for names in outline)), unpacked

    def build_aside(self, extension: Extension, lenders: Sequence[tuple[Path, Environment]]) -> Made | Useless:
        assert extension.outline
        began = time.monotonic()
        if not extension.unpacked:
            remove_tree(extension.directory)
        unit = self._start(extension)
        build = unit.build
        build.looked_for((UNKNOWN, *extension.outline.needs))
        try:
            if extension.unpacked:
                build.source_dir = extension.unpacked.source_dir
                build.env |= extension.unpacked.variables
            else:
                self._steps.unpack(unit)
            build.destdir, build.borrowed = str(extension.destdir), tuple(tree for tree, _ in lenders)
            build.env |= loaded([environment for _, environment in lenders], build.env)
            extension.tree.mkdir(parents=True)
            self._steps.install(unit)
        except NeedsPrefix as reason:
            return Useless("in place", str(reason))
        except Error as error:
            return Made(build.sought, error=error)
        return self._keep_tree(extension, unit, time.monotonic() - began)

    def build_in_place(self, extension: Extension, watch: PrefixWatch) -> Made:
        remove_tree(extension.directory)
        unit = self._start(extension)
        watch.begin()
        began = time.monotonic()
        if not (extension.part.may_be_present and sanity.is_present(unit.build, unit.block)):
            if not extension.recipe.sources:
                unit.build.source_dir = self._whole.build.source_dir
            self._steps.unpack(unit)
            self._steps.install(unit)
        seconds, listing, provides = time.monotonic() - began, None, {ANYTHING, UNKNOWN}
        if changes := watch.end(extension.tree):
            listing, only_adds = changes
            if only_adds:
                provides = _provides(extension, unit, listing)
        _save(extension, {ANYTHING}, provides, listing, seconds, in_place=True)
        return Made({ANYTHING}, provides, cwd=unit.build.cwd if extension.recipe.sources else None)

    def environment(self, extension: Extension) -> Environment:
        """What puts an extension's tree on the search paths of a build that borrows it."""
        build = replace(self._whole.build.beside(extension.recipe, is_extension=True), prefix=extension.tree)
        paths = extension.part.easyblock().module_paths(build).items()
        environment = describe_environment(TREES, extension.tree, self._pipeline.spec.recipe, build.templates, paths)
        return environment.replace(variables={})

    def _start(self, extension: Extension) -> Unit:
        whole = self._whole.build
        unit = self._pipeline.start_part(extension.part, extension.directory, self._pipeline.describe(whole))
        unit.build.run_templates = {**unit.build.run_templates, "builddir": str(whole.build_dir)}
        return unit

    def _keep_tree(self, extension: Extension, unit: Unit, seconds: float) -> Made | Useless:
        """List what a build aside has installed, unless that names a tree, none of which outlasts the build."""
        any_tree = os.fsencode(f"{self._pipeline.spec.work.name}/{TREES}/")
        own_tree = any_tree + extension.key.encode()
        try:
            paths = (path for path, _ in trees.paths_below(extension.tree))
            listing, mentions = trees.list_files(extension.tree, paths, [any_tree, own_tree])
        except OSError as error:
            return Useless("in place", f"its files cannot be copied ({error})")
        if _has_files_beside_tree(extension):
            return Useless("in place", "it installs files outside the prefix")
        if own_tree in mentions or (mentions and not unit.build.borrowed):
            return Useless("in place", "its files name the directory that they were installed into")
        if mentions:
            return Useless("aside", "its files name an extension that was not in the prefix yet")
        provides = _provides(extension, unit, listing)
        _save(extension, unit.build.sought, provides, listing, seconds)
        links = (facts for facts in listing.values() if facts.startswith("link "))
        if not (extension.keeps_sources or any(self._pipeline.spec.work.name in each for each in links)):
            remove_tree(extension.directory)  # This is cheapest before the files have reached the disk.
        return Made(unit.build.sought, provides, cwd=unit.build.cwd)


def _has_files_beside_tree(extension: Extension) -> bool:
    above = (each for each in extension.tree.parents if each.is_relative_to(extension.destdir))
    return any(len(os.listdir(each)) > 1 for each in above)


def _provides(extension: Extension, unit: Unit, listing: trees.Listing) -> set[str]:
    files = [path for path, facts in listing.items() if not facts.startswith("directory ")]
    names = unit.block.provides(unit.build, files)
    outlined = extension.outline.provides if extension.outline else ()
    return {ANYTHING, *outlined, *([UNKNOWN] if names is None else names), *_programs_and_libraries(files)}


def _programs_and_libraries(files: Sequence[str]) -> Iterator[str]:
    for path in files:
        folder, _, name = path.rpartition("/")
        if folder in ("bin", "sbin"):
            yield from (ANY_PROGRAM, f"program:{name}")
        elif _LIBRARY.fullmatch(path):
            yield ANY_LIBRARY


def _save(
    extension: Extension,
    looked_for: set[str],
    provides: set[str],
    listing: trees.Listing | None,
    seconds: float,
    *,
    in_place: bool = False,
) -> None:
    recipe, names = extension.recipe, (tuple(sorted(looked_for)), tuple(sorted(provides)))
    extension.folder.mkdir(parents=True, exist_ok=True)
    record = ExtensionRecord(recipe.name, recipe.version, extension.outline, *names, listing, round(seconds, 2))
    record.replace(built_in_place=in_place).save(extension.record)
