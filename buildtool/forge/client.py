"""What `bt` asks of a forge, in the terms that GitHub, Gitea and Forgejo share."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.forge.token import find_token, token_file
from buildtool.forge.transport import Refused, Transport
from buildtool.settings.values import Settings

_MOST_FILES = 3000
_FORK_SECONDS = 300


class Repository(NamedTuple):
    name: str
    """OWNER/NAME."""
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
    """None once the fork is deleted."""
    base_branch: str
    merge_commit: str
    """Empty unless it is merged."""

    @classmethod
    def of(cls, data: Any) -> "PullRequest":
        head = data["head"]
        return cls(
            number=data["number"],
            url=data["html_url"],
            author=(data.get("user") or {}).get("login", "a deleted user"),
            is_open=data["state"] == "open",
            head_commit=head["sha"],
            # Gitea gives refs/pull/N/head for a branch that is gone, and its name as the label.
            head_branch=head.get("label", "") if head["ref"].startswith("refs/pull/") else head["ref"],
            head_repository=Repository.of(head["repo"]) if head.get("repo") else None,
            base_branch=data["base"]["ref"],
            merge_commit=(data.get("merge_commit_sha") or "") if data.get("merged") else "",
        )


class Forge:
    def __init__(self, settings: Settings, notice: Callable[[str], None]) -> None:
        self.settings = settings
        self.notice = notice
        self.api = Transport(settings.github_api_url, find_token(settings), settings.download_timeout, notice)

    @property
    def has_gists(self) -> bool:
        return not self.api.is_gitea

    @cached_property
    def _account(self) -> tuple[Any, set[str] | None]:
        if not self.api.token:
            raise UsageError(
                f"this needs a token for {self.api.api_url}: set GITHUB_TOKEN, put it in {token_file(self.settings)} "
                "(mode 600), or run 'gh auth login'"
            )
        response = self.api.send("GET", "/user")
        user, scopes = self.api.json_of(response), response.headers.get("x-oauth-scopes")
        if (wanted := self.settings.github_user) and wanted.lower() != user["login"].lower():
            raise UsageError(
                f"github-user is {wanted}, but the token from {self.api.token.source} is {user['login']}'s"
            )
        return user, None if scopes is None else {scope.strip() for scope in scopes.split(",")}

    @property
    def login(self) -> str:
        return str(self._account[0]["login"])

    def check_token(self, *, gists: bool = False, repository: Repository | None = None) -> None:
        """Find out now, while nothing has changed, whether the token will do."""
        scopes = self._account[1]
        assert self.api.token
        lacking = []
        if gists and self.has_gists and not (self._may_write_gists() if scopes is None else "gist" in scopes):
            lacking.append("gist")
        if (
            repository
            and scopes is not None
            and not scopes & {"repo", *([] if repository.private else ["public_repo"])}
        ):
            lacking.append("repo" if repository.private else "public_repo")
        if lacking:
            complaint = f"the token from {self.api.token.source} lacks the scope {' and '.join(lacking)}"
            raise UsageError(f"{complaint}; add it, or make a new token")

    def _may_write_gists(self) -> bool:
        """A fine-grained token does not tell its permissions, but the refusal of a gist without files does."""
        assert self.api.token
        try:
            if self.api.token.value.startswith("github_pat_"):
                self.api.send("POST", "/gists", json={"files": {}, "public": False})
        except Refused as refused:
            return refused.code == 422
        return True

    def repository(self, name: str) -> Repository:
        if found := self._find(f"/repos/{name}"):
            return Repository.of(found)
        raise UsageError(
            f"{self.api.api_url} has no repository {name} that you can see; check pr-target-account and pr-target-repo"
        )

    def pull_request(self, repository: str, number: int) -> PullRequest:
        if found := self._find(f"/repos/{repository}/pulls/{number}"):
            return PullRequest.of(found)
        raise UsageError(f"{repository} has no pull request {number}")

    def changed_files(self, repository: str, number: int) -> tuple[list[str], list[str]]:
        """The paths that a pull request writes, and those that it removes."""
        files = list(self.api.pages(f"/repos/{repository}/pulls/{number}/files"))
        if len(files) >= _MOST_FILES and self.has_gists:
            raise UsageError(f"pull request {number} has more files than the {_MOST_FILES:,} that GitHub lists")
        removed = [each["filename"] for each in files if each["status"] in ("removed", "deleted")]
        moved = [
            each["previous_filename"] for each in files if each["status"] == "renamed" and each.get("previous_filename")
        ]
        return [each["filename"] for each in files if each["status"] not in ("removed", "deleted")], removed + moved

    def pull_requests_from(self, repository: str, fork: Repository, branch: str) -> list[PullRequest]:
        query = {"poster": self.login} if self.api.is_gitea else {"head": f"{fork.owner}:{branch}"}
        found = map(PullRequest.of, self.api.pages(f"/repos/{repository}/pulls", state="all", **query))
        return [
            each
            for each in found
            if each.head_branch == branch and each.head_repository and each.head_repository.name == fork.name
        ]

    def open_pull_request(
        self, repository: str, fork: Repository, branch: str, base: str, title: str, body: str
    ) -> PullRequest:
        head = branch if fork.name == repository else f"{fork.owner}:{branch}"
        return PullRequest.of(
            self.api.call(
                "POST", f"/repos/{repository}/pulls", json={"title": title, "body": body, "head": head, "base": base}
            )
        )

    def place_for_branches(self, target: Repository) -> Repository:
        """The user's fork, made if need be; the repository itself if it is the user's own."""
        if target.owner.lower() == self.login.lower():
            return target
        own = self._find(f"/repos/{self.login}/{target.name.partition('/')[2]}")
        if own and Repository.of(own).parent.lower() == target.name.lower():
            return Repository.of(own)
        try:  # GitHub answers with the fork that is there already, whatever its name.
            fork = Repository.of(self.api.call("POST", f"/repos/{target.name}/forks", json={}))
        except Refused as refused:
            forks = map(Repository.of, self.api.pages(f"/repos/{target.name}/forks")) if refused.code == 409 else ()
            if found := next((each for each in forks if each.owner == self.login), target if target.writable else None):
                return found
            raise
        self.notice(f"Forked {target.name} to {fork.name}.")
        return fork

    def wait_for(self, fork: Repository, has_branches: Callable[[], bool]) -> None:
        """A new fork is announced before its content is there."""
        deadline, pause = time.monotonic() + _FORK_SECONDS, 0.5
        while not has_branches():
            if time.monotonic() > deadline:
                raise ExternalError(f"the fork {fork.name} is still not ready; run the same command again later")
            time.sleep(pause := min(pause * 2, 15))

    def create_gist(self, description: str, filename: str, text: str) -> str:
        gist = {"description": description, "public": False, "files": {filename: {"content": text}}}
        return str(self.api.call("POST", "/gists", json=gist)["html_url"])

    def find_gist(self, description: str, since: str) -> str:
        gists = self.api.pages("/gists", since=since.replace("+00:00", "Z"))
        return next((each["html_url"] for each in gists if each["description"] == description), "")

    def own_comments(self, repository: str, number: int) -> Iterator[Any]:
        comments = self.api.pages(f"/repos/{repository}/issues/{number}/comments")
        return (each for each in comments if (each.get("user") or {}).get("login") == self.login)

    def comment(self, repository: str, number: int, text: str) -> Any:
        return self.api.call("POST", f"/repos/{repository}/issues/{number}/comments", json={"body": text})

    def edit_comment(self, repository: str, comment: Any, text: str) -> None:
        self.api.send("PATCH", f"/repos/{repository}/issues/comments/{comment['id']}", json={"body": text})

    def attach(self, repository: str, comment: Any, filename: str, text: str) -> str:
        """The file's address; empty if it is refused, as it is to anyone who may not write to the repository."""
        path = f"/repos/{repository}/issues/comments/{comment['id']}/assets"
        upload = {"params": {"name": filename}, "files": {"attachment": (filename, text.encode())}}
        try:
            attached = next(iter(comment.get("assets") or ()), None) or self.api.call("POST", path, **upload)
        except Refused:
            return ""
        return str(attached["browser_download_url"])

    def _find(self, path: str) -> Any:
        try:
            return self.api.call("GET", path)
        except Refused as refused:
            if refused.code != 404:
                raise
            return None
