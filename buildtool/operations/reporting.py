"""Write and post the report of a run. All that can be checked is checked before the run."""

import contextlib
import os
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from buildtool.base.errors import Error, ExternalError, UsageError, describe_os_error
from buildtool.base.files import write_whole
from buildtool.forge.client import Forge
from buildtool.forge.target import find_target
from buildtool.forge.upload import Destination, Posting, Uploader, prepare
from buildtool.operations.observer import Observer
from buildtool.operations.pull_requests.pulling import pr_number
from buildtool.operations.workspace import Workspace
from buildtool.reports.record import Record, Tested
from buildtool.reports.views import FORMATS, Report


class ReportRequest(NamedTuple):
    file: str | None = None
    """The file to write the report to. Its extension gives the format."""
    upload: bool = False
    pull_request: str = ""
    """The number of the pull request to comment on, if that is not the one that was tested."""


class Reporting:
    def __init__(
        self, workspace: Workspace, request: ReportRequest, observer: Observer, tested: Tested | None = None
    ) -> None:
        """Check the report's file and destination.

        `tested` is the pull request that an earlier run's recipes came from.
        """
        self._workspace, self._observer, self._upload = workspace, observer, request.upload
        self._file = None if request.file is None else _report_file(request.file)
        self._destination = None
        if tested and tested.api_url != workspace.settings.github_api_url and (self._upload or not self._file):
            raise UsageError(
                f"that run tested a pull request at {tested.api_url}; add --github-api-url={tested.api_url}"
            )
        if self._upload:
            self._forge.check_token(gists=True)
        number = request.pull_request
        if tested:
            self._destination = Destination(tested.repository, pr_number(number) if number else tested.number)
        elif number:
            self._destination = Destination(find_target(self._forge).name, pr_number(number))
        if self._upload:
            self._check_destination()

    @property
    def _forge(self) -> Forge:
        return self._workspace.forge(self._observer)

    def comment_preview(self, posting: Posting) -> str | None:
        """The comment as it would be posted, but for its link. It needs no forge."""
        if not posting.destination:
            return None
        user = self._workspace.settings.github_user or "USER"
        with contextlib.suppress(Error):
            user = self._forge.login
        return posting.comment(user, "REPORT_URL")

    def _check_destination(self) -> None:
        forge = self._forge
        if self._destination:
            forge.check_token(repository=forge.repository(self._destination.repository))
            forge.pull_request(*self._destination)
        elif not forge.has_gists:
            raise UsageError(
                f"{forge.api.api_url} has no gists, so a report needs a pull request to be attached to: add --pr N"
            )

    def posting(self, record: Record) -> Posting:
        head = ""
        if self._destination and record.pull_request:
            try:
                head = self._forge.pull_request(*self._destination).head_commit
            except Error:
                if self._upload:  # Showing a report needs no forge.
                    raise
        return prepare(Report(record, self._workspace.secrets()), self._destination, head)

    def dump(self, record: Record, node: str = "") -> None:
        if self._file:
            path = self._file.with_stem(f"{self._file.stem}-{node}") if node else self._file
            write_whole(path, Report(record, self._workspace.secrets()).as_file(path.suffix.lower()))
            self._observer.say(f"Wrote the report to {path}")

    def upload(self, record: Record) -> dict[str, Any]:
        try:
            sent = Uploader(self._forge, self.posting(record), self._workspace.settings.runs).upload()
        except ExternalError as error:
            raise ExternalError(f"{error}\n{self._retry_hint(record)}") from None
        if not sent["posted"]:
            self._observer.posted("It was posted before.")
        self._observer.posted(f"Report: {sent['report']}")
        if sent["comment"]:
            self._observer.posted(f"Comment: {sent['comment']}")
        return sent

    def deliver(self, record: Record, node: str = "") -> int:
        """Write and upload the report as requested, and return the exit status.

        If one of the two fails, the other is still done.
        """
        status = record.status
        for wanted, action in ((self._file, partial(self.dump, node=node)), (self._upload, self.upload)):
            try:
                if wanted:
                    action(record)
            except Error as error:
                self._observer.say(
                    str(error) if isinstance(error, ExternalError) else f"{error}\n{self._retry_hint(record)}"
                )
                status = status or error.status
            except OSError as error:
                self._observer.say(describe_os_error(error))
                status = status or ExternalError.status
        return status

    def _retry_hint(self, record: Record) -> str:
        number = f" --pr {self._destination.number}" if self._destination else ""
        return (
            f"The report is safe in {self._workspace.settings.runs}. Post it with: bt report upload {record.id}{number}"
        )


def _report_file(name: str) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(name)))
    if path.suffix.lower() not in FORMATS:
        raise UsageError(
            f"--dump-test-report: the name {name!r} must end in .md, .json or .xml, which gives the format"
        )
    existing = next(folder for folder in path.parents if folder.exists())
    if path.is_dir() or not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UsageError(f"--dump-test-report: {name} cannot be written")
    return path
