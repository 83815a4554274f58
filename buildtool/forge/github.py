"""GitHub and GitHub Enterprise."""

from collections.abc import Mapping
from typing import Any, ClassVar

from buildtool.base.errors import UsageError
from buildtool.forge.client import Forge, Gists, Repository
from buildtool.forge.transport import Refused

_MOST_FILES = 3000


class GitHub(Forge, Gists):
    HEADERS: ClassVar[Mapping[str, str]] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    PAGE_SIZE: ClassVar[Mapping[str, str]] = {"per_page": "100"}

    def create_gist(self, description: str, filename: str, text: str) -> str:
        gist = {"description": description, "public": False, "files": {filename: {"content": text}}}
        return str(self.api.call("POST", "/gists", json=gist)["html_url"])

    def find_gist(self, description: str, since: str) -> str:
        gists = self.api.pages("/gists", since=since.replace("+00:00", "Z"))
        return next((each["html_url"] for each in gists if each["description"] == description), "")

    def _missing_scopes(self, gists: bool, repository: Repository | None) -> list[str]:
        listed = self.account.headers.get("x-oauth-scopes")
        if listed is None:
            return ["gist"] if gists and not self._may_write_gists() else []
        scopes = {scope.strip() for scope in listed.split(",")}
        needed = ["gist"] if gists else []
        if repository and "repo" not in scopes:
            needed.append("repo" if repository.private else "public_repo")
        return [scope for scope in needed if scope not in scopes]

    def _may_write_gists(self) -> bool:
        """A fine-grained token does not tell its permissions, but the refusal of a gist without files does."""
        try:
            if self.account.token.value.startswith("github_pat_"):
                self.api.send("POST", "/gists", json={"files": {}, "public": False})
        except Refused as refused:
            return refused.code == 422
        return True

    def _files_of(self, repository: str, number: int) -> list[Any]:
        files = super()._files_of(repository, number)
        if len(files) >= _MOST_FILES:
            raise UsageError(f"pull request {number} has more files than the {_MOST_FILES:,} that GitHub lists")
        return files

    def _branch_query(self, fork: Repository, branch: str) -> dict[str, str]:
        return {"head": f"{fork.owner}:{branch}"}
