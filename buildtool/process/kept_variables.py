"""The user's variables that a build may see."""

import os
from pathlib import Path

from buildtool.settings.values import Settings

_ALLOWED = ("USER", "LOGNAME", "TZ", "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def kept_variables(settings: Settings) -> dict[str, str]:
    allowed = {name: settings.environ[name] for name in _ALLOWED if name in settings.environ}
    if home := rustup_home(settings):
        allowed["RUSTUP_HOME"] = str(home)
    return allowed | settings.kept_env


def rustup_home(settings: Settings) -> Path | None:
    """Where rustup's `cargo` and `rustc` find the compiler. They would look in the HOME, and a build has its own."""
    home = Path(settings.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup"))
    return home if os.path.isfile(home / "settings.toml") else None
