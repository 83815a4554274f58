"""Before any extension is built: find which can be reused, and read the outlines of the others."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from buildtool.base.files import remove_tree
from buildtool.build.outline import ANYTHING
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.pipeline.extensions.attempts import Attempts
from buildtool.pipeline.extensions.extension import TREES, Extension
from buildtool.pipeline.extensions.record import RECORDS, Identities, read_record
from buildtool.pipeline.extensions.schedule import Task
from buildtool.pipeline.side_by_side import SideBySide, Work

_USUAL_SOURCE_BYTES = 100_000


class Kept(NamedTuple):
    """Where a made extension is: in its own folder, or in the previous install."""

    record: Path
    files: Path


class Survey(NamedTuple):
    tasks: list[Task]
    reusable: dict[int, Kept]


def survey(spec: BuildSpec, extensions: Sequence[Extension], attempts: Attempts, processes: SideBySide) -> Survey:
    earlier, seconds = _find_earlier_builds(spec, extensions)
    unknown = [each for position, each in enumerate(extensions) if each.can_be_outlined and position not in earlier]
    for extension in unknown:
        remove_tree(extension.folder)
    works = [Work(partial(attempts.outline, each), each.log) for each in unknown]
    for extension, done in zip(unknown, processes.in_order(works), strict=True):
        if done.value:  # One that cannot be unpacked fails in its turn, where the failure is reported.
            extension.outline, unpacked = done.value
            extension.unpacked = unpacked._replace(events=done.events)
    providers: dict[str, int] = {}
    in_place = []
    for position, extension in enumerate(extensions):
        provides = extension.outline.provides if extension.outline else ()
        in_place.append(not extension.outline or any(name in providers for name in provides))
        for name in provides:
            providers.setdefault(name, position)

    def positions(names: Iterable[str]) -> list[int]:
        return sorted({providers[name] for name in names if name in providers})

    tasks = []
    for position, extension in enumerate(extensions):
        outline = extension.outline
        task = Task(seconds[position], in_place=in_place[position], is_unchanged=position in earlier)
        if earlier.get(position):
            task = task._replace(seconds=0, is_reusable=True)
        if outline:
            task = task._replace(
                needs=tuple(each for each in positions(outline.needs) if each < position),
                needs_to_run=tuple(positions(outline.needs_to_run)),
                needs_all=ANYTHING in outline.needs,
            )
        tasks.append(task)
    return Survey(tasks, {position: kept for position, kept in earlier.items() if kept})


def _find_earlier_builds(
    spec: BuildSpec, extensions: Sequence[Extension]
) -> tuple[dict[int, Kept | None], list[float]]:
    """The extensions that seem unchanged, and the expected time of every extension's build.

    An unchanged one gets its outline from its record. It maps to None if it must be built all the same.
    """
    previous = _previous_install(spec)
    identities = Identities()
    earlier, seconds = {}, []
    for position, extension in enumerate(extensions):
        seconds.append(_guess_seconds(spec, extension))
        places = [(extension.record, extension.tree)]
        if previous:
            places.append((previous / RECORDS / f"{extension.key}.json", previous))
        for path, files in places:
            if not (record := read_record(path)):
                continue
            seconds[position] = record.seconds
            if record.identity == identities.of_next(extension.key, record.looked_for):
                is_reusable = record.files is not None and not extension.is_reached_into
                earlier[position] = Kept(path, files) if is_reusable else None
                extension.outline = record.outline if extension.can_be_outlined else None
                identities.add(record.identity, record.provides)
                break
        else:
            identities.add("changed", [ANYTHING])
    return earlier, seconds


def _guess_seconds(spec: BuildSpec, extension: Extension) -> float:
    """The time of a build that was never done. It grows slower than the sources, since large ones are mostly data."""
    size = sum(spec.files[source.filename].stat().st_size for source in extension.recipe.sources)
    return 1 + math.sqrt(size / _USUAL_SOURCE_BYTES)


def _previous_install(spec: BuildSpec) -> Path | None:
    """The install to reuse extensions from. A rebuild of everything stays one when it is resumed."""
    mark = spec.work / TREES / "build-everything"
    mark.parent.mkdir(exist_ok=True)
    if not spec.reuses_extensions:
        mark.touch()
    return None if mark.exists() else spec.previous
