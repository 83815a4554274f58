"""Find the user's token for a forge. Every token belongs to one host, and is sent to no other.

A token never comes from a flag, where other users and the shell's history would see it.
"""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.forge.hosts import GITHUB, GITHUB_TENANTS, host_of
from buildtool.settings.values import Settings

_GITHUB_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


class Token(NamedTuple):
    value: str
    source: str
    """Where the token was found, for messages."""
    host: str
    """The only host that may be sent the token."""

    def is_for(self, address: str) -> bool:
        return bool(self.host) and host_of(address) == self.host


def find_token(settings: Settings) -> Token | None:
    """The token for the host of github-api-url: from a variable, else from the token file, else from gh."""
    token = _from_variables(settings) or _from_file(settings) or _from_gh(settings)
    if token and not (token.value.isascii() and token.value.isprintable() and " " not in token.value):
        raise UsageError(f"{token.source} holds more than a token: it has spaces, several lines or curly quotes")
    return token


def stored_tokens(settings: Settings) -> list[str]:
    """Every token in the token file, for masking. Any word of a malformed line may be one."""
    return [word for words in _lines(_token_file(settings)) for word in (words[1:] if len(words) == 2 else words)]


def missing_token_message(settings: Settings) -> str:
    """What to tell a user who has no token for the host of github-api-url."""
    host = host_of(settings.github_api_url)
    variables = _hosts_of_variables(settings.environ)
    usable = next((name for name in variables if variables[name] == host), f"GH_HOST={host} and GH_ENTERPRISE_TOKEN")
    message = (
        f"this needs a token for {host}: put the line '{host} TOKEN' in {_token_file(settings)} (mode 600), "
        f"set {usable}, or run 'gh auth login'"
    )
    for name, its_host in variables.items():
        if settings.environ.get(name, "").strip():
            message += f"\n{name} is not used: it is for {its_host or 'the host that GH_HOST names'}."
    if host != GITHUB and any(len(words) == 1 for words in _lines(_token_file(settings))):
        message += f"\nThe token without a host in that file is not used: it is for {GITHUB}."
    return message


def _hosts_of_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """The host that each variable's token is for, by the conventions of gh and of GitHub's and Gitea's Actions."""
    named = host_of(environ.get("GH_HOST", ""))
    if server := environ.get("GITHUB_SERVER_URL"):
        github = host_of(server)
    else:
        github = named if named.endswith(GITHUB_TENANTS) else GITHUB
    enterprise = "" if named == GITHUB else named
    return dict.fromkeys(_GITHUB_VARIABLES, github) | dict.fromkeys(_ENTERPRISE_VARIABLES, enterprise)


def _from_variables(settings: Settings) -> Token | None:
    for name, host in _hosts_of_variables(settings.environ).items():
        token = Token(settings.environ.get(name, "").strip(), name, host)
        if token.value and token.is_for(settings.github_api_url):
            return token
    return None


def _token_file(settings: Settings) -> Path:
    return settings.config_directory / "github-token"


def _lines(path: Path) -> list[list[str]]:
    """The words of each line that is not empty."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if os.path.exists(path) else ""
    return [line.split() for line in text.splitlines() if line.strip()]


def _from_file(settings: Settings) -> Token | None:
    path = _token_file(settings)
    lines = _lines(path)
    if lines and path.stat().st_mode & 0o077:
        raise UsageError(f"others can read your token; run: chmod 600 {path}")
    if any(len(words) > 2 for words in lines):
        raise UsageError(f"{path} has a line of more than two words; each line is 'HOST TOKEN'")
    tokens = [Token(words[-1], str(path), host_of(words[0]) if len(words) == 2 else GITHUB) for words in lines]
    found = [token for token in tokens if token.is_for(settings.github_api_url)]
    if len(set(found)) > 1:
        raise UsageError(f"{path} has several tokens for {found[0].host}; keep one")
    return found[0] if found else None


def _from_gh(settings: Settings) -> Token | None:
    host = host_of(settings.github_api_url)
    if not (host and (gh := shutil.which("gh"))):
        return None
    # gh would answer with one of these variables, also for a host that it is not meant for.
    hidden = (*_GITHUB_VARIABLES, *_ENTERPRISE_VARIABLES)
    environ = {name: value for name, value in settings.environ.items() if name not in hidden}
    command = [gh, "auth", "token", "--hostname", host]
    answer = subprocess.run(command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if answer.returncode or not answer.stdout.strip():
        return None
    return Token(answer.stdout.strip(), "'gh auth token'", host)
