"""Post a run's report, once, however many tries that takes."""

import fcntl
from pathlib import Path
from typing import Any, NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Stored
from buildtool.forge.client import Forge, Gists
from buildtool.reports.views import Report


class Uploads(Stored):
    FORMAT = 1

    addresses: dict[str, str]
    """The address of each thing posted. If it is empty no answer came, so the forge is asked before a new try."""


class Destination(NamedTuple):
    repository: str
    number: int


class Posting(NamedTuple):
    """Exactly what an upload sends."""

    report: Report
    destination: Destination | None
    of_this_pr: bool
    commit_note: str

    @property
    def filename(self) -> str:
        return f"bt-report-{self.report.record.id}.md"

    @property
    def text(self) -> str:
        return self.report.markdown(self.commit_note if self.of_this_pr else "")

    def comment(self, user: str, link: str) -> str:
        return self.report.comment(user, link, self.commit_note, of_this_pr=self.of_this_pr)


def prepare(report: Report, destination: Destination | None, head: str) -> Posting:
    tested = report.record.pull_request
    of_this_pr = bool(tested and destination == (tested.repository, tested.number))
    note = report.commit_note(head) if of_this_pr else "Tested files that were not taken from this pull request."
    return Posting(report, destination, of_this_pr, note)


class Uploader:
    def __init__(self, forge: Forge, posting: Posting, runs: Path) -> None:
        self._forge, self._posting = forge, posting
        self._path = runs / "uploads" / f"{posting.report.record.id}.json"
        self._addresses: dict[str, str] = {}

    def upload(self) -> dict[str, Any]:
        """Post what is not posted yet. Returns the report's and the comment's address, and whether anything was new."""
        if not self._posting.report.counted:
            raise UsageError(
                "that run built nothing, so there is nothing to report; ask for the report with the install"
            )
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with open(self._path.with_name("lock"), "w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            before = Uploads.read(self._path).addresses if self._path.exists() else {}
            self._addresses = dict(before)
            destination = self._posting.destination
            if isinstance(self._forge, Gists):
                link = self._gist(self._forge)
                comment = self._comment(destination, link) if destination else None
            else:
                assert destination
                link, comment = self._comment_with_attachment(destination)
        return {"report": link, "comment": comment, "posted": before != self._addresses}

    def _gist(self, gists: Gists) -> str:
        record, key = self._posting.report.record, self._key("gist")
        description = f"bt test report {record.id}: {self._posting.report.verdict}"
        if not (link := self._addresses.get(key)):
            link = gists.find_gist(description, record.started_at) if key in self._addresses else ""
            if not link:
                self._note(key, "")
                link = gists.create_gist(description, self._posting.filename, self._posting.text)
            self._note(key, link)
        return link

    def _comment(self, destination: Destination, link: str) -> str:
        key = self._key("comment", *destination)
        if not self._addresses.get(key):
            self._note(key, self._own_comment(key, destination, link)["html_url"])
        return self._addresses[key]

    def _comment_with_attachment(self, destination: Destination) -> tuple[str, str]:
        """Post the comment, attach the report, and then put its link in: only an existing comment takes a file."""
        forge, posting = self._forge, self._posting
        key, file_key = self._key("comment", *destination), self._key("attachment", *destination)
        if not self._addresses.get(key):
            comment = self._own_comment(key, destination, posting.filename)
            if link := forge.attach(destination.repository, comment, posting.filename, posting.text):
                text = posting.comment(forge.login, link)
            else:
                text = posting.comment(forge.login, f"{posting.filename} below")
                text += f"\n\n<details><summary>{posting.filename}</summary>\n\n{posting.text}\n</details>"
            forge.edit_comment(destination.repository, comment, text)
            self._note(file_key, link or comment["html_url"])
            self._note(key, comment["html_url"])
        return self._addresses[file_key], self._addresses[key]

    def _own_comment(self, key: str, destination: Destination, link: str) -> Any:
        if key in self._addresses:
            for comment in self._forge.own_comments(*destination):
                if f"See {link} " in comment["body"] or any(
                    each["name"] == link for each in comment.get("assets") or ()
                ):
                    return comment
        self._note(key, "")
        return self._forge.comment(*destination, self._posting.comment(self._forge.login, link))

    def _key(self, *what: object) -> str:
        return " ".join(map(str, (self._forge.api.api_url, *what)))

    def _note(self, key: str, address: str) -> None:
        self._addresses[key] = address
        Uploads(self._addresses).write(self._path)
