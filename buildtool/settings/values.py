"""Every setting: its type, how it is read, its help, and who is shown it. A new one is a field of `Settings`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from buildtool.base.frozen import Frozen
from buildtool.settings import parsers
from buildtool.sources.origins import ORIGINS


def xdg_home(environ: Mapping[str, str], kind: str) -> Path:
    """The user's folder for `cache` or `config`. Every command needs them, and platformdirs is slow to load."""
    return Path(environ.get(f"XDG_{kind.upper()}_HOME") or os.path.expanduser(f"~/.{kind}"))


class Setting(NamedTuple):
    metavar: str
    """What its help calls the value. Empty for a switch, which `--disable-NAME` turns off."""
    read: Callable[[list[str], str], Any]
    default: str
    help: str
    separator: str = ""
    """The character between the items of a list."""
    in_reports: bool = False
    """Whether a test report shows it. Paths and addresses are a site's own business."""
    for_jobs: bool = True
    """Whether a Slurm job gets the value that the command which submits it has."""


class Given(NamedTuple):
    """A value for a setting, as someone wrote it."""

    name: str
    value: str | list[str]
    where: str
    """The flag, the variable, or the file and line."""
    base: str = ""
    """The directory that relative paths start from, if not the working directory."""
    for_easybuild: bool = False


class Settings(Frozen):
    """The values of all settings. They are read once, and passed to whatever needs them."""

    prefix: Annotated[Path, Setting("DIR", parsers.path, "~/.local/buildtool", "The top of everything bt writes.")]
    installpath: Annotated[Path, Setting("DIR", parsers.path, "{prefix}", "Holds software/ and modules/.")]
    buildpath: Annotated[Path, Setting("DIR", parsers.path, "{prefix}/build", "Where builds run.")]
    sourcepath: Annotated[
        tuple[Path, ...],
        Setting(
            "DIRS",
            parsers.paths,
            "{prefix}/sources",
            "Where sources are looked for; the first keeps fetched ones.",
            ":",
        ),
    ]
    robot_paths: Annotated[tuple[Path, ...], Setting("DIRS", parsers.paths, "", "More places with recipes.", ":")]
    parallel: Annotated[
        int, Setting("N", parsers.count, "{cores}", "Job slots for the whole run.", in_reports=True, for_jobs=False)
    ]
    max_parallel: Annotated[
        int | None, Setting("N", parsers.count, "", "The most job slots, where 'parallel' is not set.", for_jobs=False)
    ]
    module_syntax: Annotated[str, Setting("NAME", parsers.choice("Lua", "Tcl"), "Lua", "Lua or Tcl.", in_reports=True)]
    module_naming_scheme: Annotated[
        str,
        Setting(
            "NAME",
            parsers.choice("EasyBuildMNS", "HierarchicalMNS"),
            "EasyBuildMNS",
            "EasyBuildMNS or HierarchicalMNS.",
            in_reports=True,
        ),
    ]
    use_host: Annotated[
        tuple[str, ...],
        Setting(
            "NAMES", parsers.words, "", "Packages to take from the host: GCCcore,binutils,CMake.", ",", in_reports=True
        ),
    ]
    filter_deps: Annotated[
        tuple[str, ...],
        Setting(
            "NAMES", parsers.filters, "", "Dependencies to leave out: zlib,FFTW=3.3.8,M4=[1.4:2[.", ",", in_reports=True
        ),
    ]
    optarch: Annotated[
        str | None,
        Setting(
            "FLAGS",
            parsers.optarch,
            "",
            "GENERIC, or flags for the CPU to build for; by default, this one.",
            in_reports=True,
        ),
    ]
    cuda_compute_capabilities: Annotated[
        tuple[str, ...],
        Setting(
            "LIST",
            parsers.capabilities,
            "",
            "The GPUs to build for: 8.0,9.0; by default, this node's.",
            ",",
            in_reports=True,
        ),
    ]
    accept_eula_for: Annotated[
        tuple[str, ...],
        Setting("NAMES", parsers.patterns, "", "Packages whose licence terms you accept; patterns too.", ","),
    ]
    resources: Annotated[
        tuple[str, ...],
        Setting("LIST", parsers.resources, "", "For Spark and Ray, over what is detected: cpus=8,fpga=2.", ","),
    ]
    binary_cache: Annotated[
        tuple[str, ...], Setting("LIST", parsers.addresses, "", "Directories or URLs of built packages.", ",")
    ]
    cache_signing_key: Annotated[
        Path | None,
        Setting("FILE", parsers.path, "", "A private SSH key that 'bt cache push' signs with.", for_jobs=False),
    ]
    cache_trusted_keys: Annotated[
        Path | None,
        Setting("FILE", parsers.path, "", "Public SSH keys, one a line, whose entries may come from a URL."),
    ]
    use_ccache: Annotated[
        bool | str, Setting("", parsers.ccache, "false", "Compile through ccache; =DIR names its directory.")
    ]
    job_cores: Annotated[int | None, Setting("N", parsers.count, "", "Cores for each Slurm job.", for_jobs=False)]
    job_max_walltime: Annotated[
        int | None, Setting("HOURS", parsers.count, "", "The time limit of each.", for_jobs=False)
    ]
    job_partition: Annotated[str | None, Setting("NAME", parsers.name, "", "Their partition.", for_jobs=False)]
    job_account: Annotated[str | None, Setting("NAME", parsers.name, "", "Their account.", for_jobs=False)]
    job_gpus: Annotated[int | None, Setting("N", parsers.count, "", "GPUs for each.", for_jobs=False)]
    umask: Annotated[
        int | None, Setting("OCTAL", parsers.umask, "", "For all that bt writes; by default, the shell's.")
    ]
    group: Annotated[
        str | None,
        Setting("NAME", parsers.group, "", "The group that owns new installs, which others then cannot read."),
    ]
    read_only_installdir: Annotated[
        bool, Setting("", parsers.switch, "false", "Take the right to write from new installs.")
    ]
    hooks: Annotated[Path | None, Setting("FILE", parsers.path, "", "A Python file with a site's hooks.")]
    cuda_sanity_check_error_on_failed_checks: Annotated[
        bool, Setting("", parsers.switch, "false", "Fail an install whose device code lacks a compute capability.")
    ]
    rpath: Annotated[bool, Setting("", parsers.switch, "true", "Link with an RPATH.", in_reports=True)]
    mount_namespace: Annotated[
        bool,
        Setting(
            "",
            parsers.switch,
            "true",
            "Build in a private mount, unseen by the package's users.",
            in_reports=True,
        ),
    ]
    sandbox: Annotated[
        bool, Setting("", parsers.switch, "true", "Confine builds, and isolate a pull request's.", in_reports=True)
    ]
    sandbox_allow: Annotated[
        tuple[Path, ...], Setting("PATHS", parsers.paths, "", "More places that builds may write to.", ":")
    ]
    allow_network: Annotated[
        bool, Setting("", parsers.switch, "false", "Let a pull request's build use the network.", in_reports=True)
    ]
    ignore_osdeps: Annotated[
        bool,
        Setting("", parsers.switch, "false", "Do not look for the OS packages that recipes ask for.", in_reports=True),
    ]
    include_easyblocks: Annotated[
        tuple[str, ...],
        Setting("FILES", parsers.paths_or_urls, "", "Python files, globs or folders with a site's easyblocks.", ","),
    ]
    origins: Annotated[
        tuple[str, ...],
        Setting(
            "LIST",
            parsers.origins,
            ",".join(ORIGINS),
            "Where sources may come from, in order, or none.",
            ",",
            in_reports=True,
            for_jobs=False,
        ),
    ]
    mirrors: Annotated[
        tuple[str, ...],
        Setting("LIST", parsers.addresses, "", "Directories or URLs that hold sources.", ",", for_jobs=False),
    ]
    extra_source_urls: Annotated[
        tuple[str, ...],
        Setting(
            "URLS",
            parsers.addresses,
            "https://sources.easybuild.io",
            "The public mirrors that the origin `easybuild` asks.",
            "|",
            for_jobs=False,
        ),
    ]
    keep_env: Annotated[
        tuple[str, ...],
        Setting("NAMES", parsers.words, "", "Variables to let into builds; * matches any text.", ",", in_reports=True),
    ]
    download_timeout: Annotated[int, Setting("SECONDS", parsers.count, "30", "How long a server may be silent.")]
    github_api_url: Annotated[
        str,
        Setting(
            "URL",
            parsers.address,
            "https://api.github.com",
            "For GitHub Enterprise, Gitea and Forgejo.",
            for_jobs=False,
        ),
    ]
    github_user: Annotated[str | None, Setting("NAME", parsers.name, "", "Whose token it must be.", for_jobs=False)]
    pr_target_account: Annotated[
        str | None,
        Setting("NAME", parsers.name, "", "The owner of the repository that pull requests are for.", for_jobs=False),
    ]
    pr_target_repo: Annotated[
        str | None,
        Setting("NAME", parsers.name, "", "That repository; by default, the checkout's remote.", for_jobs=False),
    ]
    pr_target_branch: Annotated[
        str | None, Setting("NAME", parsers.name, "", "Its branch; by default, its default branch.", for_jobs=False)
    ]
    environ: Mapping[str, str]
    """The user's environment, from which builds take only what is allowed."""
    given: tuple[Given, ...]
    """Every flag, variable and line that the settings were read from, highest precedence first."""
    given_by: Mapping[str, str]
    """Where each setting got its value, or 'default'."""
    refused: tuple[str, ...]
    """A message for each given EasyBuild setting that `bt` lacks. Only commands that plan or build fail on them."""
    pull_request: str = ""
    """The pull request that recipes come from, as OWNER/REPOSITORY#NUMBER. Nothing that they name is trusted."""

    def value(self, name: str) -> Any:
        """A setting by the name that users write."""
        return getattr(self, name.replace("-", "_"))

    def text(self, name: str) -> str:
        """A setting's value as users would write it."""
        value = self.value(name)
        if isinstance(value, tuple):
            return SETTINGS[name].separator.join(map(str, value)) or ("none" if name == "origins" else "")
        if name == "umask" and value is not None:
            return f"{value:03o}"
        return str(value).lower() if isinstance(value, bool) else str(value or "")

    def for_reports(self) -> dict[str, str]:
        return {name: self.text(name) for name, setting in SETTINGS.items() if setting.in_reports}

    def for_jobs(self) -> dict[str, str]:
        """The settings for a Slurm job, as text. A job fetches nothing, and gets no password."""
        caches = tuple(each for each in self.binary_cache if "@" not in each or "://" not in each)
        public = self.replace(binary_cache=caches)
        texts = {name: public.text(name) for name, setting in SETTINGS.items() if setting.for_jobs}
        return {name: text for name, text in texts.items() if text} | {"origins": "none"}

    @property
    def cache_directory(self) -> Path:
        return xdg_home(self.environ, "cache") / "buildtool"

    @property
    def config_directory(self) -> Path:
        return xdg_home(self.environ, "config") / "buildtool"

    @property
    def token_file(self) -> Path:
        return self.config_directory / "github-token"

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


SETTINGS: dict[str, Setting] = {
    name.replace("_", "-"): kind.__metadata__[0]
    for name, kind in Settings.FIELDS.items()
    if hasattr(kind, "__metadata__")
}
