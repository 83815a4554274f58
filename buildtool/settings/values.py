"""The settings of one run. The command line layer reads them; every other layer is handed this value."""

import os
from collections.abc import Mapping
from pathlib import Path

from buildtool.base.frozen import Frozen


class Settings(Frozen):
    prefix: Path
    installpath: Path
    buildpath: Path
    sourcepath: tuple[Path, ...]
    robot_paths: tuple[Path, ...]
    parallel: int
    module_syntax: str
    module_naming_scheme: str
    rpath: bool
    optarch: str | None
    cuda_compute_capabilities: tuple[str, ...]
    use_host: tuple[str, ...]
    filter_deps: tuple[str, ...]
    resources: tuple[str, ...]
    binary_cache: tuple[str, ...]
    cache_signing_key: Path | None
    cache_trusted_keys: Path | None
    use_ccache: bool | str
    job_cores: int | None
    job_max_walltime: int | None
    job_partition: str | None
    job_account: str | None
    job_gpus: int | None
    umask: int | None
    group: str | None
    read_only_installdir: bool
    hooks: Path | None
    accept_eula_for: tuple[str, ...]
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
    def hierarchical(self) -> bool:
        return self.module_naming_scheme == "HierarchicalMNS"

    @property
    def host_path(self) -> str:
        """PATH without the modules that the user happens to have loaded, and without relative entries."""
        entries = self.environ.get("PATH", os.defpath).split(":")
        own = f"{self.installpath}/software/"
        return ":".join(dict.fromkeys(each for each in entries if each.startswith("/") and not each.startswith(own)))

    @property
    def kept_env(self) -> dict[str, str]:
        """The variables that keep-env lets into builds."""
        from fnmatch import fnmatchcase

        names = (name for pattern in self.keep_env for name in self.environ if fnmatchcase(name, pattern))
        return {name: self.environ[name] for name in names}

    @property
    def logs(self) -> Path:
        return self.prefix / "logs"

    @property
    def runs(self) -> Path:
        return self.prefix / "runs"
