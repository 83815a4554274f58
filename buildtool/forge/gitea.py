"""Gitea and Forgejo, which have the same API."""

from collections.abc import Mapping
from typing import Any, ClassVar

from buildtool.forge.client import Forge, PullRequest, Repository
from buildtool.forge.transport import Refused


class Gitea(Forge):
    HEADERS: ClassVar[Mapping[str, str]] = {"Accept": "application/json"}
    PAGE_SIZE: ClassVar[Mapping[str, str]] = {"limit": "50"}

    def attach(self, repository: str, comment: Any, filename: str, text: str) -> str:
        """Gitea takes a file only from a user who may write to the repository."""
        path = f"/repos/{repository}/issues/comments/{comment['id']}/assets"
        upload = {"params": {"name": filename}, "files": {"attachment": (filename, text.encode())}}
        try:
            attached = next(iter(comment.get("assets") or ()), None) or self.api.call("POST", path, **upload)
        except Refused:
            return ""
        return str(attached["browser_download_url"])

    def _read_pull_request(self, data: Any) -> PullRequest:
        pull = super()._read_pull_request(data)
        # Gitea gives refs/pull/N/head for a branch that is gone, and its name as the label.
        if pull.head_branch.startswith("refs/pull/"):
            return pull._replace(head_branch=data["head"].get("label", ""))
        return pull

    def _branch_query(self, fork: Repository, branch: str) -> dict[str, str]:
        return {"poster": self.login}

    def _existing_fork(self, target: Repository, refusal: Refused) -> Repository | None:
        if refusal.code != 409:
            return None
        forks = map(Repository.of, self.api.pages(f"/repos/{target.name}/forks"))
        return next((fork for fork in forks if fork.owner == self.login), None)
