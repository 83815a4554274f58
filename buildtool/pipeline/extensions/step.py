"""Carry out the schedule of a package's extensions, and bring them into the prefix in the listed order."""

import shutil
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from buildtool.base.errors import Error
from buildtool.base.files import remove_tree
from buildtool.base.wording import counted
from buildtool.build.steps import Step
from buildtool.pipeline import finishing
from buildtool.pipeline.extension_results import ExtensionResults
from buildtool.pipeline.extensions.attempts import Attempts, Made, PartSteps, Useless
from buildtool.pipeline.extensions.extension import Extension, extensions_to_build
from buildtool.pipeline.extensions.prefix_watch import PrefixWatch
from buildtool.pipeline.extensions.record import RECORDS, ExtensionRecord, Identities, read_record
from buildtool.pipeline.extensions.schedule import Schedule, Start, Verdict, Way
from buildtool.pipeline.extensions.strays import Strays
from buildtool.pipeline.extensions.survey import Kept, survey
from buildtool.pipeline.extensions.trees import copy_files, first_clash, is_intact
from buildtool.pipeline.pipeline import Unit
from buildtool.pipeline.side_by_side import Done, SideBySide, Work, timed
from buildtool.store.environment import Environment

_COPYING_SECONDS = 0.5
"""How long a free slot waits while extensions enter the prefix. A build that starts after them cannot miss them."""


def build_extensions(whole: Unit, steps: PartSteps) -> None:
    extensions = extensions_to_build(whole)
    for block, _ in whole.pipeline.blocks_of_parts:
        block.preload()
    whole.pipeline.describe(whole.build)  # What easyblocks cache here, every forked process inherits.
    with SideBySide(whole.pipeline) as processes:
        _Run(whole, extensions, Attempts(whole, steps), processes).run()


class _Run:
    def __init__(self, whole: Unit, extensions: Sequence[Extension], attempts: Attempts, processes: SideBySide) -> None:
        self._whole, self._extensions, self._attempts, self._processes = whole, extensions, attempts, processes
        spec = whole.pipeline.spec
        self._prefix, self._log = spec.prefix, whole.pipeline.channels.log
        self._results = ExtensionResults(whole.pipeline, Step.EXTENSIONS.value, len(extensions))
        self._results.show(0, ())
        tasks, self._reusable = survey(spec, extensions, attempts, processes)
        self._schedule = Schedule(tasks, processes.most)
        self._watch = PrefixWatch(spec.prefix, is_wanted=not spec.extends)
        self._strays = Strays(spec.prefix, is_wanted=not all(task.in_place for task in tasks))
        self._identities = Identities()
        self._ways: dict[int, Way] = {}
        self._ended: dict[int, Done] = {}
        """The latest attempt of each extension that waits for its turn."""
        self._lent: dict[int, Environment] = {}
        self._records: dict[str, Path] = {}
        """The record of each extension in the prefix, by its key."""
        self._reused = 0

    def run(self) -> None:
        try:
            self._follow_schedule()
        except Error:
            self._forget_all_if_one_strayed()
            raise
        self._forget_all_if_one_strayed()
        if self._reused:
            self._whole.build.tell(f"reused {self._reused} of {counted(len(self._extensions), 'extension')}")
        self._results.raise_failures()
        if not self._whole.pipeline.spec.extends:  # There each has seen all that the install had, later ones too.
            (self._prefix / RECORDS).mkdir(parents=True, exist_ok=True)
            for key, record in self._records.items():
                shutil.copyfile(record, self._prefix / RECORDS / f"{key}.json")

    def _follow_schedule(self) -> None:
        schedule = self._schedule
        while not schedule.is_done:
            deadline = time.monotonic() + _COPYING_SECONDS
            while (verdict := schedule.turn()) and time.monotonic() < deadline:
                self._take_turn(verdict)
            wants_slot = self._start_what_can()
            self._show(self._processes.running)
            for position, done in self._processes.collect(wait=not schedule.turn(), wants_slot=wants_slot):
                self._finish(position, done)

    def _forget_all_if_one_strayed(self) -> None:
        """Nobody knows whose file it is, so neither an edit nor `--resume` may reuse what this run has built."""
        if name := self._strays.find():
            self._whole.build.tell(f"its extensions will not be reused: one wrote '{name}' straight into the prefix")
            self._records.clear()
            for extension in self._extensions:
                extension.record.unlink(missing_ok=True)

    def _show(self, running: Sequence[int]) -> None:
        names = [self._extensions[position].recipe.name for position in sorted(running)]
        self._results.show(self._schedule.entered + len(self._ended), names)

    def _start_what_can(self) -> bool:
        """Whether something is left that lacks only a job slot."""
        while self._schedule.turn() != "failed" and (start := self._schedule.next_start()):
            if start.way == "in place":
                self._build_in_place(start)
                return False
            if start.way == "reused":
                self._reuse(start)
                if self._schedule.turn():
                    return False
            elif self._processes.take_slot():
                self._build_aside(start)
            else:
                return True
        return False

    def _begin(self, start: Start) -> None:
        self._schedule.begin(start)
        self._ways[start.position] = start.way
        self._ended.pop(start.position, None)
        self._lent.pop(start.position, None)

    def _kept(self, position: int) -> Kept:
        extension = self._extensions[position]
        return self._reusable[position] if self._ways[position] == "reused" else Kept(extension.record, extension.tree)

    def _reuse(self, start: Start) -> None:
        self._begin(start)
        kept = self._kept(start.position)
        record = read_record(kept.record)
        if record and record.files is not None and is_intact(kept.files, record.files):
            self._finish(start.position, Done(Made(record.looked_for, record.provides)))
        else:
            self._finish(start.position, Done(Useless("aside", "its files are no longer as they were built")))

    def _build_aside(self, start: Start) -> None:
        extension = self._extensions[start.position]
        self._begin(start)
        if not extension.unpacked:
            remove_tree(extension.folder)
        self._log.say(f"started {extension.recipe.name}; until its turn, its output is in {extension.log}")
        lenders = [(self._extensions[each].tree, self._lend(each)) for each in start.borrowed]
        work = Work(partial(self._attempts.build_aside, extension, lenders), extension.log)
        self._processes.start(start.position, work)

    def _lend(self, position: int) -> Environment:
        """An extension of the previous install gets a tree only now, since that install has later ones too."""
        if position not in self._lent:
            extension, kept = self._extensions[position], self._kept(position)
            if kept.files != extension.tree:
                remove_tree(extension.folder)
                extension.tree.mkdir(parents=True)
                copy_files(kept.files, extension.tree, ExtensionRecord.read(kept.record).files or {})
            self._lent[position] = self._attempts.environment(extension)
        return self._lent[position]

    def _build_in_place(self, start: Start) -> None:
        extension = self._extensions[start.position]
        self._begin(start)
        self._processes.leave_pool()
        self._show([start.position])
        remove_tree(extension.folder)
        self._results.begin(extension.recipe)
        done = timed(partial(self._attempts.build_in_place, extension, self._watch))
        if done.error:
            self._watch.forget()
            self._strays.expect(None)
        self._finish(start.position, done)

    def _finish(self, position: int, done: Done) -> None:
        extension = self._extensions[position]
        if extension.unpacked:
            done = done._replace(events=(*extension.unpacked.events, *done.events))
            extension.unpacked = None
        made = done.value or Made(error=done.error)
        if isinstance(made, Useless):
            where = "in the prefix" if made.way == "in place" else "again"
            self._log.say(f"{extension.recipe.name} will be built {where}, since {made.reason}")
            self._schedule.repeat(position, in_place=made.way == "in place")
            return
        if made.cwd and position == len(self._extensions) - 1:  # `postinstallcmds` go on where the last one ended.
            self._whole.build.cwd = made.cwd
        self._ended[position] = done._replace(value=None, error=made.error)
        self._schedule.finish(position, tuple(map(sys.intern, made.looked_for)), made.provides)

    def _take_turn(self, verdict: Verdict) -> None:
        position = self._schedule.entered
        extension = self._extensions[position]
        if verdict == "made" and not self._enter(position):
            return
        self._schedule.advance()
        self._lent.pop(position, None)
        done = self._ended.pop(position, Done())
        if verdict == "skipped":
            self._results.begin(extension.recipe)
            self._log.say("skipped, since it needs an extension that failed")
            self._results.end(extension.recipe, "skipped")
        else:
            self._report(position, done)

    def _enter(self, position: int) -> bool:
        """Give an extension its identity, and its place in the prefix. False if it must be built again."""
        extension, way = self._extensions[position], self._ways[position]
        kept = self._kept(position)
        record = ExtensionRecord.read(kept.record)
        identity = self._identities.of_next(extension.key, record.looked_for)
        if way == "reused" and identity != record.identity:
            self._schedule.refuse()
            return False
        # A build into an empty tree cannot tell whether it would have replaced such a file, kept it, or added to it.
        if not record.built_in_place and (path := first_clash(self._prefix, record.files or {})):
            self._log.say(f"{extension.recipe.name} will be built in the prefix, since that has another {path}")
            self._schedule.refuse(in_place=True)
            return False
        self._identities.add(identity, record.provides)
        self._records[extension.key] = kept.record
        self._strays.expect(record.files)
        if way != "reused":
            record.replace(identity=identity).save(extension.record)
        if way != "in place":
            copy_files(kept.files, self._prefix, record.files or {})
            finishing.link_library_directories(self._prefix)
            self._watch.forget()
        return True

    def _report(self, position: int, done: Done) -> None:
        extension, way = self._extensions[position], self._ways.pop(position)
        if way == "reused":
            self._results.begin(extension.recipe)
            self._log.say("reused, since nothing that it was built with has changed")
            self._results.end(extension.recipe, "reused")
            self._reused += 1
            return
        if way == "aside":
            self._results.begin(extension.recipe)
            done = self._results.take_over(done, extension.log)
        if done.error:
            self._results.fail(extension.recipe, done.error, done.seconds)
        else:
            self._results.end(extension.recipe, "built", done.seconds)
