"""Find the user's token. It never comes from a flag, where other users and the shell's history would see it."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from buildtool.base.errors import UsageError
from buildtool.settings.values import Settings


class Token(NamedTuple):
    value: str
    source: str


def token_file(settings: Settings) -> Path:
    return Path(settings.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "buildtool", "github-token")


def stored_token(settings: Settings) -> str:
    path = token_file(settings)
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() if os.path.exists(path) else ""


def host_of(api_url: str) -> str:
    """The host that a forge's repositories are on."""
    return (urlsplit(api_url).hostname or "").removeprefix("api.")


def find_token(settings: Settings) -> Token | None:
    token = _first_token(settings)
    if token and not (token.value.isascii() and token.value.isprintable() and " " not in token.value):
        raise UsageError(f"{token.source} holds more than a token: it has spaces, several lines or curly quotes")
    return token


def _first_token(settings: Settings) -> Token | None:
    for variable in ("GITHUB_TOKEN", "GH_TOKEN"):
        if value := settings.environ.get(variable, "").strip():
            return Token(value, variable)
    if value := stored_token(settings):
        if (path := token_file(settings)).stat().st_mode & 0o077:
            raise UsageError(f"others can read your token; run: chmod 600 {path}")
        return Token(value, str(path))
    if gh := shutil.which("gh"):
        command = [gh, "auth", "token", "--hostname", host_of(settings.github_api_url)]
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if not answer.returncode and answer.stdout.strip():
            return Token(answer.stdout.strip(), "'gh auth token'")
    return None
