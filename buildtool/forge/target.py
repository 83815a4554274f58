"""The repository that pull requests are for, and where recipes lie in it."""

from collections.abc import Collection

from buildtool.base.errors import UsageError
from buildtool.forge.client import Forge, Repository
from buildtool.forge.git.checkout import remotes
from buildtool.recipes.search_path import letter
from buildtool.settings.values import Settings

EASYBLOCKS = "easyblocks/"


def target_name(settings: Settings) -> str:
    """The target's OWNER/NAME; empty if neither the settings nor the checkout say."""
    account, name = settings.pr_target_account, settings.pr_target_repo
    if name and "/" in name:
        return name
    if not (account and name):
        remote_account, _, remote_name = next(iter(remotes(settings).values()), "").partition("/")
        account, name = account or remote_account, name or remote_name
    return f"{account}/{name}" if account and name else ""


def find_target(forge: Forge) -> Repository:
    settings = forge.settings
    if not (name := target_name(settings)):
        raise UsageError(
            "which repository? Set --pr-target-account and --pr-target-repo, "
            f"or run bt in a checkout that has a remote on the forge at {settings.github_api_url}"
        )
    repository = forge.repository(name)
    from_remote = not settings.pr_target_account and "/" not in (settings.pr_target_repo or "")
    if from_remote and repository.parent and remotes(settings).get("upstream") != name:
        return forge.repository(repository.parent)  # The checkout is of a fork.
    return repository


def recipes_folder(paths: Collection[str]) -> str:
    """The folder that holds a repository's recipes, with a slash at its end."""
    for usual in ("easybuild/easyconfigs/", "easyconfigs/"):
        if any(path.startswith(usual) for path in paths):
            return usual
    tops = set()
    for path in paths:
        if path.endswith(".eb") and len(parts := path.split("/")) >= 3 and parts[-3] == letter(parts[-2]):
            tops.add("".join(f"{part}/" for part in parts[:-3]))
    return min(tops, key=len, default="easyconfigs/")
