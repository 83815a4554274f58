"""The settings of one run. The command line layer reads them; every other layer is handed this value."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    prefix: Path
    installpath: Path
    buildpath: Path
    sourcepath: tuple[Path, ...]
    robot_paths: tuple[Path, ...]
    parallel: int
    module_syntax: str
    module_naming_scheme: str
    rpath: bool
    mount_namespace: bool
    ignore_osdeps: bool
    include_easyblocks: tuple[str, ...]
    origins: tuple[str, ...]
    mirrors: tuple[str, ...]
    keep_env: tuple[str, ...]
    download_timeout: int
    github_api_url: str
    github_user: str | None
    pr_target_account: str | None
    pr_target_repo: str | None
    pr_target_branch: str | None
    environ: Mapping[str, str]
    """The user's environment, from which builds take only what is allowed."""

    @property
    def logs(self) -> Path:
        return self.prefix / "logs"

    @property
    def runs(self) -> Path:
        return self.prefix / "runs"
