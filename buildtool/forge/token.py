"""Find the user's token for a forge. A token that is known to be for one host is sent to no other.

A token never comes from a flag, where other users and the shell's history would see it.
"""

import os
import re
import shutil
import subprocess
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
    if token and token.source in _GITHUB_VARIABLES and token.host != GITHUB:
        # Those variables often hold a token for github.com, so a line that names this host comes first.
        token = _from_file(settings, named_only=True) or token
    if token and not (token.value.isascii() and token.value.isprintable() and " " not in token.value):
        raise UsageError(f"{token.source} holds more than a token: it has spaces, several lines or curly quotes")
    return token


def stored_tokens(settings: Settings) -> list[str]:
    """Every token in the token file, for masking. Any word of a malformed line may be one."""
    return [word for words in _lines(settings.token_file) for word in (words[1:] if len(words) == 2 else words)]


def missing_token_message(settings: Settings) -> str:
    """What to tell a user who has no token for the host of github-api-url."""
    host = host_of(settings.github_api_url)
    variables = _hosts_of_variables(settings)
    usable = next((name for name in variables if variables[name] == host), f"GH_HOST={host} and GH_ENTERPRISE_TOKEN")
    message = (
        f"this needs a token for {host}: put the line '{host} TOKEN' in {settings.token_file} (mode 600), "
        f"set {usable}, or run 'gh auth login'"
    )
    for name, its_host in variables.items():
        if settings.environ.get(name, "").strip():
            message += f"\n{name} is not used: it is for {its_host or 'the host that GH_HOST names'}."
    return message


def _hosts_of_variables(settings: Settings) -> dict[str, str]:
    """The host that each variable's token is for, by the conventions of gh and of GitHub's and Gitea's Actions."""
    environ = settings.environ
    named = host_of(environ.get("GH_HOST", ""))
    server = host_of(environ.get("GITHUB_SERVER_URL", ""))
    hosts = {}
    for name in _GITHUB_VARIABLES:
        if server or named:
            hosts[name] = server or (named if named.endswith(GITHUB_TENANTS) else GITHUB)
        else:
            hosts[name] = _host_for_unnamed(environ.get(name, "").strip(), settings)
    return hosts | dict.fromkeys(_ENTERPRISE_VARIABLES, "" if named == GITHUB else named)


def _host_for_unnamed(token: str, settings: Settings) -> str:
    """A token that comes without a host is for the forge that is set, unless its form shows that it cannot be."""
    is_gitea = settings.github_api_url.endswith("/api/v1")
    return GITHUB if is_gitea and re.match("gh[pousr]_|github_pat_", token) else host_of(settings.github_api_url)


def _from_variables(settings: Settings) -> Token | None:
    for name, host in _hosts_of_variables(settings).items():
        token = Token(settings.environ.get(name, "").strip(), name, host)
        if token.value and token.is_for(settings.github_api_url):
            return token
    return None


def _lines(path: Path) -> list[list[str]]:
    """The words of each line that is not empty."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if os.path.exists(path) else ""
    return [line.split() for line in text.splitlines() if line.strip()]


def _from_file(settings: Settings, *, named_only: bool = False) -> Token | None:
    path = settings.token_file
    lines = _lines(path)
    if lines and path.stat().st_mode & 0o077:
        raise UsageError(f"others can read your token; run: chmod 600 {path}")
    if any(len(words) > 2 for words in lines):
        raise UsageError(f"{path} has a line of more than two words; each line is 'HOST TOKEN'")
    named = [Token(words[1], str(path), host_of(words[0])) for words in lines if len(words) == 2]
    unnamed = [Token(words[0], str(path), _host_for_unnamed(words[0], settings)) for words in lines if len(words) == 1]
    found = [token for token in named if token.is_for(settings.github_api_url)]
    if not (found or named_only):
        found = [token for token in unnamed if token.is_for(settings.github_api_url)]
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
