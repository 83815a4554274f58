"""Read the git checkout that the user is in, if any. Nothing here writes to it, not even to its index."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from buildtool.base.errors import UsageError
from buildtool.forge.git.program import run_git
from buildtool.forge.hosts import domain_of, is_loopback
from buildtool.settings.values import Settings

_ADDRESS = r"(?:\w+://)?(?:[^@/]*@)?(?P<host>[^:/]+)(?::\d+(?=/))?[:/](?:.*/)?(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/*"


def _git(*arguments: str) -> str:
    return run_git(["--no-optional-locks", *arguments], Path.cwd(), {}).output


def remotes(settings: Settings) -> dict[str, str]:
    """OWNER/NAME for each remote on this forge, `upstream` first. The same name on another forge means nothing."""
    forge = domain_of(settings.github_api_url)
    # A forge on loopback may be the end of a tunnel, so its remotes may name any host.
    any_host = is_loopback(urlsplit(settings.github_api_url).hostname or "")
    found = {}
    for line in _git("config", "--get-regexp", r"^remote\..*\.url$").splitlines():
        key, _, address = line.partition(" ")
        match = re.fullmatch(_ADDRESS, address)
        if match and (any_host or match["host"].removeprefix("ssh.") == forge):
            found[key.removeprefix("remote.").removesuffix(".url")] = match["name"]
    return dict(sorted(found.items(), key=lambda remote: (remote[0] != "upstream", remote[0] != "origin")))


def identity() -> dict[str, str]:
    return {key: value for key in ("name", "email") if (value := _git("config", f"user.{key}"))}


def changed_files(bases: list[str]) -> list[Path]:
    """What is new or changed since the checkout left the first of these branches that it has, committed or not."""
    if not (top := _git("rev-parse", "--show-toplevel")):
        raise UsageError("this is not a git checkout, so name the recipes: bt --new-pr FILE...")
    start = next(filter(None, (_git("merge-base", "HEAD", base) for base in bases)), "")
    unshared = ["--not", "--remotes"] if _git("for-each-ref", "--count=1", "refs/remotes") else ["--not", "HEAD"]
    committed = (
        _git("diff", "--name-only", "-z", "--no-relative", start, "HEAD")
        if start
        else _git("log", "--format=", "--name-only", "-z", "HEAD", *unshared)
    )
    uncommitted = _git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    names = {*committed.split("\0"), *(entry[3:] for entry in uncommitted.split("\0"))}
    return [path for name in sorted(names) if (path := Path(top, name)).is_file()]
