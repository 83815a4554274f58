"""The records of the runs in a prefix."""

from collections.abc import Iterator

from buildtool.base.errors import UsageError
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.reports.record import Record


def read_record(workspace: Workspace, start_of_id: str) -> Record:
    """The record of the last run whose id starts with `start_of_id`."""
    runs = workspace.settings.runs
    if not (paths := sorted(path for path in runs.glob("*.json") if path.name.startswith(start_of_id))):
        raise UsageError(f"there is no run {f'{start_of_id} ' if start_of_id else ''}on record in {runs}")
    return Record.read(paths[-1])


def list_records(workspace: Workspace, observer: Observer) -> Iterator[Record]:
    for path in sorted(workspace.settings.runs.glob("*.json")):
        try:
            yield Record.read(path)
        except UsageError as error:
            observer.say(str(error))
