"""Conda packages, from the address that the machine's conda settings give their channel."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from buildtool.recipes.inputs import Source
from buildtool.recipes.language.constants import CONDA_SCHEME
from buildtool.settings.values import Settings
from buildtool.sources.download import Progress, Unavailable, download
from buildtool.sources.origins.protocol import Candidate


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    for url in source.urls:
        if url.startswith(CONDA_SCHEME):
            name = url.removeprefix(CONDA_SCHEME)
            get = partial(_fetch, name, settings.environ, settings.download_timeout, progress)
            yield Candidate("conda", f"conda {name}", get)


def _fetch(name: str, environ: Mapping[str, str], timeout: int, progress: Progress, target: Path) -> None:
    """Download a package. `name` is CHANNEL/PLATFORM/FILE."""
    import rattler

    settings, channel = _conda_settings(environ), name.partition("/")[0]
    alias = settings.get("custom_channels", {}).get(channel) or settings.get("channel_alias")
    default = f"{alias.rstrip('/')}/{channel}" if alias else rattler.Channel(channel).base_url
    base = [*settings.get("mirrored_channels", {}).get(channel, ()), default][0]
    verify = settings.get("ssl_verify")
    certificates = verify if isinstance(verify, str) and os.path.exists(verify) else None
    download(f"{base.rstrip('/')}/{name.partition('/')[2]}", target, timeout, progress, certificates)


def _conda_settings(environ: Mapping[str, str]) -> dict[str, Any]:
    """Conda's settings, from the files and variables that conda and micromamba read, in their order."""
    import yaml

    home = Path(environ.get("HOME", "/"))
    roots = [Path(environ[each]) for each in ("MAMBA_ROOT_PREFIX", "CONDA_ROOT") if environ.get(each)]
    folders = [Path("/etc/conda"), *roots, home / ".config/conda", home / ".conda", home]
    files = [folder / name for folder in folders for name in (".condarc", "condarc", ".mambarc")]
    settings: dict[str, Any] = {}
    for path in (*files, *(Path(environ[each]) for each in ("CONDARC", "MAMBARC") if environ.get(each))):
        try:
            if path.is_file():
                settings |= yaml.safe_load(os.path.expandvars(path.read_text("utf-8-sig"))) or {}
        except (yaml.YAMLError, TypeError, ValueError):
            raise Unavailable(f"{path} is not a settings file that conda could read") from None
    for name in ("channel_alias", "ssl_verify"):
        settings[name] = (
            environ.get(f"CONDA_{name.upper()}") or environ.get(f"MAMBA_{name.upper()}") or settings.get(name)
        )
    return settings
