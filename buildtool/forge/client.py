"""What `bt` asks of a forge, and the REST calls that the forges have in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.forge.token import Token, find_token, missing_token_message
from buildtool.forge.transport import Refused, Transport
from buildtool.settings.values import Settings

_FORK_SECONDS = 300


class Repository(NamedTuple):
    name: str
    """The full name, as OWNER/NAME."""
    clone_url: str
    default_branch: str
    parent: str
    writable: bool
    private: bool

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    @classmethod
    def of(cls, data: Any) -> "Repository":
        parent = (data.get("parent") or {}).get("full_name", "")
        writable = bool((data.get("permissions") or {}).get("push"))
        return cls(
            data["full_name"],
            data["clone_url"],
            data.get("default_branch", ""),
            parent,
            writable,
            bool(data.get("private")),
        )


class PullRequest(NamedTuple):
    number: int
    url: str
    author: str
    is_open: bool
    head_commit: str
    head_branch: str
    head_repository: Repository | None
    """The repository that holds the branch. None once that fork is deleted."""
    base_branch: str
    merge_commit: str
    """The commit that merged the pull request; empty if it is not merged."""

    @classmethod
    def of(cls, data: Any) -> "PullRequest":
        head = data["head"]
        return cls(
            number=data["number"],
            url=data["html_url"],
            author=(data.get("user") or {}).get("login", "a deleted user"),
            is_open=data["state"] == "open",
            head_commit=head["sha"],
            head_branch=head["ref"],
            head_repository=Repository.of(head["repo"]) if head.get("repo") else None,
            base_branch=data["base"]["ref"],
            merge_commit=(data.get("merge_commit_sha") or "") if data.get("merged") else "",
        )


class Account(NamedTuple):
    """The user whom the token belongs to."""

    login: str
    token: Token
    headers: Mapping[str, str]
    """The headers of the forge's answer, in which it may say what the token is allowed."""


class Gists(ABC):
    """A second base class for a forge that can keep a report by itself, outside any pull request."""

    @abstractmethod
    def create_gist(self, description: str, filename: str, text: str) -> str:
        """Post an unlisted file, and return its address."""

    @abstractmethod
    def find_gist(self, description: str, since: str) -> str:
        """The address of the user's gist with this description; empty if there is none since that time."""


class Forge(ABC):
    """A forge's API. Each kind of forge is a subclass in a file of its own, listed in connect.py."""

    HEADERS: ClassVar[Mapping[str, str]]
    """The headers that go with every request."""
    PAGE_SIZE: ClassVar[Mapping[str, str]]
    """The query that asks for the largest page of a list."""

    def __init__(self, settings: Settings, notice: Callable[[str], None]) -> None:
        self.settings = settings
        self.notice = notice
        self.api = Transport(
            settings.github_api_url,
            find_token(settings),
            settings.download_timeout,
            notice,
            headers=self.HEADERS,
            page_size=self.PAGE_SIZE,
        )

    @property
    def has_gists(self) -> bool:
        return isinstance(self, Gists)

    @cached_property
    def account(self) -> Account:
        if not (token := self.api.token):
            raise UsageError(missing_token_message(self.settings))
        response = self.api.send("GET", "/user")
        login = self.api.json_of(response)["login"]
        if (wanted := self.settings.github_user) and wanted.lower() != login.lower():
            raise UsageError(f"github-user is {wanted}, but the token from {token.source} is {login}'s")
        return Account(login, token, response.headers)

    @property
    def login(self) -> str:
        return self.account.login

    def check_token(self, *, gists: bool = False, repository: Repository | None = None) -> None:
        """Find out, before anything is changed, whether the token may write gists and push to the repository."""
        token = self.account.token
        if missing := self._missing_scopes(gists, repository):
            complaint = f"the token from {token.source} lacks the scope {' and '.join(missing)}"
            raise UsageError(f"{complaint}; add it, or make a new token")

    def _missing_scopes(self, gists: bool, repository: Repository | None) -> list[str]:
        """The scopes that the token is known to lack. Not every forge tells them."""
        return []

    def repository(self, name: str) -> Repository:
        if found := self._find(f"/repos/{name}"):
            return Repository.of(found)
        raise UsageError(
            f"{self.api.api_url} has no repository {name} that you can see; check pr-target-account and pr-target-repo"
        )

    def pull_request(self, repository: str, number: int) -> PullRequest:
        if found := self._find(f"/repos/{repository}/pulls/{number}"):
            return self._read_pull_request(found)
        raise UsageError(f"{repository} has no pull request {number}")

    def changed_files(self, repository: str, number: int) -> tuple[list[str], list[str]]:
        """The paths that a pull request writes, and those that it removes."""
        files = self._files_of(repository, number)
        removed = [each["filename"] for each in files if each["status"] in ("removed", "deleted")]
        moved = [
            each["previous_filename"] for each in files if each["status"] == "renamed" and each.get("previous_filename")
        ]
        return [each["filename"] for each in files if each["status"] not in ("removed", "deleted")], removed + moved

    def _read_pull_request(self, data: Any) -> PullRequest:
        return PullRequest.of(data)

    def _files_of(self, repository: str, number: int) -> list[Any]:
        return list(self.api.pages(f"/repos/{repository}/pulls/{number}/files"))

    @abstractmethod
    def _branch_query(self, fork: Repository, branch: str) -> dict[str, str]:
        """The query that narrows a list of pull requests to those from a branch. It may let others through."""

    def pull_requests_from(self, repository: str, fork: Repository, branch: str) -> list[PullRequest]:
        query = self._branch_query(fork, branch)
        found = map(self._read_pull_request, self.api.pages(f"/repos/{repository}/pulls", state="all", **query))
        return [
            each
            for each in found
            if each.head_branch == branch and each.head_repository and each.head_repository.name == fork.name
        ]

    def open_pull_request(
        self, repository: str, fork: Repository, branch: str, base: str, title: str, body: str
    ) -> PullRequest:
        head = branch if fork.name == repository else f"{fork.owner}:{branch}"
        return self._read_pull_request(
            self.api.call(
                "POST", f"/repos/{repository}/pulls", json={"title": title, "body": body, "head": head, "base": base}
            )
        )

    def repository_to_push_to(self, target: Repository) -> Repository:
        """The user's fork, made if need be; the target itself if it is theirs, or writable and cannot be forked."""
        if target.owner.lower() == self.login.lower():
            return target
        own = self._find(f"/repos/{self.login}/{target.name.partition('/')[2]}")
        if own and Repository.of(own).parent.lower() == target.name.lower():
            return Repository.of(own)
        try:
            fork = Repository.of(self.api.call("POST", f"/repos/{target.name}/forks", json={}))
        except Refused as refused:
            if existing := self._existing_fork(target, refused):
                return existing
            if target.writable:
                return target
            raise
        self.notice(f"Forked {target.name} to {fork.name}.")
        return fork

    def _existing_fork(self, target: Repository, refusal: Refused) -> Repository | None:
        """The user's fork under another name, if that is why a new one was refused."""
        return None

    def wait_for(self, fork: Repository, has_branches: Callable[[], bool]) -> None:
        """Wait until a fork can be used: a forge announces a new one before its content is there."""
        deadline, pause = time.monotonic() + _FORK_SECONDS, 0.5
        while not has_branches():
            if time.monotonic() > deadline:
                raise ExternalError(f"the fork {fork.name} is still not ready; run the same command again later")
            pause = min(pause * 2, 15)
            time.sleep(pause)

    def own_comments(self, repository: str, number: int) -> Iterator[Any]:
        comments = self.api.pages(f"/repos/{repository}/issues/{number}/comments")
        return (each for each in comments if (each.get("user") or {}).get("login") == self.login)

    def comment(self, repository: str, number: int, text: str) -> Any:
        return self.api.call("POST", f"/repos/{repository}/issues/{number}/comments", json={"body": text})

    def edit_comment(self, repository: str, comment: Any, text: str) -> None:
        self.api.send("PATCH", f"/repos/{repository}/issues/comments/{comment['id']}", json={"body": text})

    def attach(self, repository: str, comment: Any, filename: str, text: str) -> str:
        """Attach a file to a comment, and return its address; empty if the forge does not take it."""
        return ""

    def _find(self, path: str) -> Any:
        try:
            return self.api.call("GET", path)
        except Refused as refused:
            if refused.code != 404:
                raise
            return None
