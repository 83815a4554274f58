"""`--dump-test-report` and `--upload-test-report`. All that can be checked is checked before the run."""

import contextlib
import os
from functools import partial
from pathlib import Path
from typing import Any

from buildtool.base.errors import Error, ExternalError, UsageError, describe_os_error
from buildtool.base.files import write_whole
from buildtool.cli.context import Context
from buildtool.cli.forge.pulling import pr_number
from buildtool.cli.output import say
from buildtool.cli.redaction import secrets_of
from buildtool.forge.target import find_target
from buildtool.forge.upload import Destination, Posting, Uploader, prepare
from buildtool.reports.record import Record, Tested
from buildtool.reports.views import FORMATS, Report


class Reporting:
    def __init__(self, context: Context, *, upload: bool = False, tested: Tested | None = None) -> None:
        """`tested` is where an earlier run's recipes came from."""
        self._context = context
        options = context.options
        self._upload = upload or "upload-test-report" in options
        self._file = _report_file(options["dump-test-report"]) if "dump-test-report" in options else None
        self._destination = None
        if "pr" in options and not self._upload and not context.command.startswith("report"):
            raise UsageError("--pr says where --upload-test-report posts; to build a pull request, use --from-pr")
        if tested and tested.api_url != context.settings.github_api_url and (self._upload or not self._file):
            raise UsageError(
                f"that run tested a pull request at {tested.api_url}; add --github-api-url={tested.api_url}"
            )
        if self._upload:
            context.forge.check_token(gists=True)
        number = options.get("pr") or (options.get("from-pr") if self._upload else None)
        if tested:
            self._destination = Destination(tested.repository, pr_number(number) if number else tested.number)
        elif number:
            self._destination = Destination(find_target(context.forge).name, pr_number(number))
        if self._upload:
            self._check_destination()

    def _check_destination(self) -> None:
        forge = self._context.forge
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
            # Showing a report needs no forge. An upload finds out soon enough that there is none.
            with contextlib.suppress(*(() if self._upload else (Error,))):
                head = self._context.forge.pull_request(*self._destination).head_commit
        return prepare(Report(record, secrets_of(self._context)), self._destination, head)

    def dump(self, record: Record, node: str = "") -> None:
        if self._file:
            path = self._file.with_stem(f"{self._file.stem}-{node}") if node else self._file
            write_whole(path, Report(record, secrets_of(self._context)).as_file(path.suffix.lower()))
            say(f"Wrote the report to {path}")

    def upload(self, record: Record) -> dict[str, Any]:
        try:
            sent = Uploader(self._context.forge, self.posting(record), self._context.settings.runs).upload()
        except ExternalError as error:
            raise ExternalError(f"{error}\n{self._retry_hint(record)}") from None
        lines = [f"Report: {sent['report']}", *([f"Comment: {sent['comment']}"] if sent["comment"] else [])]
        (say if self._context.json else print)("\n".join([*["It was posted before."] * (not sent["posted"]), *lines]))
        return sent

    def deliver(self, record: Record, node: str = "") -> int:
        """One way of reporting that fails does not stop the other. Gives the run's exit status."""
        status = record.status
        for wanted, action in ((self._file, partial(self.dump, node=node)), (self._upload, self.upload)):
            try:
                if wanted:
                    action(record)
            except Error as error:
                say(str(error) if isinstance(error, ExternalError) else f"{error}\n{self._retry_hint(record)}")
                status = status or error.status
            except OSError as error:
                say(describe_os_error(error))
                status = status or ExternalError.status
        return status

    def _retry_hint(self, record: Record) -> str:
        number = f" --pr {self._destination.number}" if self._destination else ""
        return (
            f"The report is safe in {self._context.settings.runs}. Post it with: bt report upload {record.id}{number}"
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


def read_run(context: Context) -> Record:
    """The run that the argument names by the start of its id; else the last."""
    wanted = "".join(context.arguments)
    if not (paths := sorted(path for path in context.settings.runs.glob("*.json") if path.name.startswith(wanted))):
        raise UsageError(f"there is no run {f'{wanted} ' if wanted else ''}on record in {context.settings.runs}")
    return Record.read(paths[-1])
