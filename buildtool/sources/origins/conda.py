"""Where the machine's conda settings put a channel."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from buildtool.sources.download import Progress, Unavailable, download


def fetch_from_channel(name: str, environ: Mapping[str, str], timeout: int, progress: Progress, target: Path) -> None:
    """`name` is CHANNEL/PLATFORM/FILE."""
    import rattler

    settings, channel = _settings(environ), name.partition("/")[0]
    alias = settings.get("custom_channels", {}).get(channel) or settings.get("channel_alias")
    default = f"{alias.rstrip('/')}/{channel}" if alias else rattler.Channel(channel).base_url
    base = [*settings.get("mirrored_channels", {}).get(channel, ()), default][0]
    verify = settings.get("ssl_verify")
    certificates = verify if isinstance(verify, str) and os.path.exists(verify) else None
    download(f"{base.rstrip('/')}/{name.partition('/')[2]}", target, timeout, progress, certificates)


def _settings(environ: Mapping[str, str]) -> dict[str, Any]:
    """From the files and variables that conda and micromamba read, in their order."""
    import yaml

    home = Path(environ.get("HOME", "/"))
    roots = [Path(environ[each]) for each in ("MAMBA_ROOT_PREFIX", "CONDA_ROOT") if environ.get(each)]
    folders = [Path("/etc/conda"), *roots, home / ".config/conda", home / ".conda", home]
    files = [folder / name for folder in folders for name in (".condarc", "condarc", ".mambarc")]
    settings: dict[str, Any] = {}
    for path in (*files, *(Path(environ[each]) for each in ("CONDARC", "MAMBARC") if environ.get(each))):
        try:
            settings |= (
                (yaml.safe_load(os.path.expandvars(path.read_text("utf-8-sig"))) or {}) if path.is_file() else {}
            )
        except (yaml.YAMLError, TypeError, ValueError):
            raise Unavailable(f"{path} is not a settings file that conda could read") from None
    for name in ("channel_alias", "ssl_verify"):
        settings[name] = (
            environ.get(f"CONDA_{name.upper()}") or environ.get(f"MAMBA_{name.upper()}") or settings.get(name)
        )
    return settings
