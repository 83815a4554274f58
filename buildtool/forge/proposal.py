"""Open and update pull requests. Each can be cut short anywhere and run again, and makes nothing twice."""

import hashlib
import itertools
import re

from buildtool.base.errors import UsageError
from buildtool.forge.client import Forge, PullRequest, Repository
from buildtool.forge.contribution import Contribution
from buildtool.forge.git import checkout
from buildtool.forge.git.mirror import Mirror
from buildtool.forge.hosts import domain_of


class Proposer:
    def __init__(self, forge: Forge, mirror: Mirror, target: Repository) -> None:
        self._forge, self._mirror, self._target = forge, mirror, target

    def open(
        self,
        contribution: Contribution,
        base_branch: str,
        base: str,
        *,
        title: str,
        body: str,
        message: str,
        branch: str,
    ) -> tuple[PullRequest, bool]:
        """Open a pull request unless it is open already. Returns it, and whether it is new."""
        forge, mirror = self._forge, self._mirror
        if (on_base := self._commit(base, contribution, message)) == base:
            raise UsageError(
                f"{base_branch} of {self._target.name} has these files as they are; there is nothing to propose"
            )
        fork = forge.repository_to_push_to(self._target)
        forge.wait_for(fork, lambda: mirror.has_branches(fork.clone_url))
        branches = mirror.branches(fork.clone_url)
        stem = branch or _branch_name(contribution, base_branch)
        for branch in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
            earlier = forge.pull_requests_from(self._target.name, fork, branch)
            still_open = next((each for each in earlier if each.is_open), None)
            if still_open or not earlier:
                break
        if branch == fork.default_branch or (fork == self._target and branch == base_branch):
            raise UsageError(f"{branch} is a main branch of {fork.name}; choose another --pr-branch-name")
        tip = mirror.fetch(f"refs/heads/{branch}", fork.clone_url) if branch in branches else base
        commit = on_base if tip == base else self._commit(tip, contribution, message)
        if still_open and commit != tip:
            command = f"bt --update-pr {still_open.number} FILE..."
            raise UsageError(f"{still_open.url} is open for these files. To send your changes: {command}")
        if still_open:
            return still_open, False
        if commit != tip:
            mirror.push(commit, fork.clone_url, branch, f"refs/heads/{base_branch}")
        return forge.open_pull_request(self._target.name, fork, branch, base_branch, title, body), True

    def update(self, pull: PullRequest, tip: str, contribution: Contribution, message: str) -> str:
        """Push the files to a pull request, and return the new commit; empty if it has them already."""
        assert pull.head_repository
        if (commit := self._commit(tip, contribution, message)) == tip:
            return ""
        self._mirror.push(commit, pull.head_repository.clone_url, pull.head_branch, f"refs/pull/{pull.number}/head")
        return commit

    def _commit(self, parent: str, contribution: Contribution, message: str) -> str:
        login, host = self._forge.login, domain_of(self._forge.api.api_url)
        identity = {"name": login, "email": f"{login}@users.noreply.{host}", **checkout.identity()}
        return self._mirror.commit(parent, self._mirror.store(contribution.files), message, identity)


def _branch_name(contribution: Contribution, base_branch: str) -> str:
    """A name that depends only on the files' paths and the base, so that a repeat finds the first try's branch."""
    digest = hashlib.sha256(ascii([base_branch, *sorted(contribution.files)]).encode()).hexdigest()[:8]
    stem = (
        min(contribution.files, key=lambda path: (not path.endswith(".eb"), path)).rpartition("/")[2].rpartition(".")[0]
    )
    return f"bt-{re.sub(r'[^A-Za-z0-9]+', '-', stem)[:60]}-{digest}"
