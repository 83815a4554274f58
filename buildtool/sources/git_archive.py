"""A git source, as an archive that has the same bytes wherever it is made."""

import contextlib
import gzip
import lzma
import os
import re
import shutil
import tarfile
from pathlib import Path
from typing import IO, Any

from buildtool.base.files import remove_tree, scratch_directory
from buildtool.recipes.inputs import GIT_LFS, GitSource
from buildtool.sources.download import Hiccup, Unavailable, with_retries
from buildtool.sources.unpack import MAX_DEPTH, is_too_deep

_SWITCH = "true|false|yes|no|on|off|1|0"
_ADDRESS = r"(?:(?:https?|git|ssh|file)://|/|\w+@)\S*"
_SAFE_SETTINGS = {
    r"advice\.\w+": _SWITCH,
    r"core\.autocrlf": f"{_SWITCH}|input",
    r"core\.symlinks": _SWITCH,
    r"lfs\.fetch(include|exclude)": ".*",
    r"protocol\.file\.allow": "always|never|user",
    r"submodule\..+\.(active|shallow)": _SWITCH,
    r"submodule\..+\.update": "none|checkout",
    r"submodule\..+\.url": _ADDRESS,
    rf"url\.{_ADDRESS}\.insteadOf": r"\S+",
}
"""The git settings that a recipe may give, each with its allowed values. Many others can name a program to run."""


def archive_git_source(
    source: GitSource, filename: str, target: Path, *, anonymous: bool = False, with_lfs: bool = False
) -> None:
    if not shutil.which("git"):
        raise Unavailable("git is not installed")
    settings = list(map(_safe_setting, source.extra_config_params))
    if with_lfs:
        settings += _lfs_settings(source, anonymous)
    with scratch_directory(target.parent) as folder:
        tree = folder / (source.clone_into or source.repo_name)
        with_retries(lambda: _check_out(source, settings, tree, anonymous))
        if is_too_deep(folder):
            raise Unavailable(f"its folders are nested deeper than the limit of {MAX_DEPTH}")
        with open(target, "wb") as file, _compressed(file, filename) as stream:
            _write_archive(tree, folder, stream, source.keep_git_dir)


def _safe_setting(setting: str) -> str:
    key, _, value = setting.partition("=")
    key = key.replace('"', "")  # Recipes quote a submodule's name for the shell that EasyBuild runs git in.
    for keys, values in _SAFE_SETTINGS.items():
        if re.fullmatch(keys, key, re.IGNORECASE) and re.fullmatch(values, value, re.IGNORECASE):
            return f"{key}={value}"
    raise Unavailable(f"the git setting '{setting}' is not allowed in a recipe; docs/recipes.md lists those that are")


def _address(source: GitSource) -> str:
    return f"{source.url.rstrip('/')}/{source.repo_name}.git"


def _lfs_settings(source: GitSource, anonymous: bool) -> list[str]:
    """The settings that `git lfs install` would write. Without them, a clone has pointers in place of large files."""
    if not shutil.which(GIT_LFS):
        raise Unavailable(f"its 'source_deps' ask for {GIT_LFS}, which is not on PATH; load a module of it first")
    settings = ["filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true"]
    if anonymous:  # The repository's own .lfsconfig could name a folder of this machine, or a host to log in to.
        settings.append(f"lfs.url={_address(source)}/info/lfs")
    return settings


def _check_out(source: GitSource, settings: list[str], tree: Path, anonymous: bool) -> None:
    import git

    remove_tree(tree)
    tree.mkdir(parents=True)
    client = git.Git(tree)
    client.update_environment(GIT_TERMINAL_PROMPT="0", GIT_ALLOW_PROTOCOL="file:git:http:https:ssh")
    if anonymous:
        client.update_environment(**_without_the_user())
    client.set_persistent_git_options(c=["core.autocrlf=false", *settings])
    try:
        client.clone("--no-checkout", "--", _address(source), ".")
        wanted = source.commit or f"refs/tags/{source.tag}"
        with contextlib.suppress(git.GitCommandError):  # A commit on no branch has to be asked for by its hash.
            if source.commit and client.cat_file("-t", wanted, with_exceptions=False) != "commit":
                client.fetch("origin", wanted)
        if not client.rev_parse("--quiet", "--verify", f"{wanted}^{{commit}}", with_exceptions=False):
            raise Unavailable(
                f"the repository has no {'commit' if source.commit else 'tag'} {source.commit or source.tag}"
            )
        client.checkout("--detach", wanted)
        if source.recursive or source.recurse_submodules:
            options = ["--init", "--recursive"] if source.recursive else ["--init"]
            client.submodule("update", *options, "--", *source.recurse_submodules)
    except git.GitCommandError as error:
        reason = str(error.stderr).partition("fatal: ")[2].split("\n")[0].rstrip("'")
        raise Hiccup(f"git exited with {error.status}: {reason}") from None


def _without_the_user() -> dict[str, str]:
    """The variables that keep git from the user's repositories, keys, settings, ~/.netrc and credential helpers."""
    return {
        "GIT_ALLOW_PROTOCOL": "git:http:https",
        **dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "NETRC"), os.devnull),
        **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_PARAMETERS"), ""),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": "0",
    }


def _compressed(file: IO[bytes], filename: str) -> Any:
    if filename.endswith((".gz", ".tgz")):
        return gzip.GzipFile("", "wb", fileobj=file, mtime=0)
    return contextlib.nullcontext(file) if filename.endswith(".tar") else lzma.LZMAFile(file, "wb")


def _write_archive(tree: Path, top: Path, stream: IO[bytes], keep_git_dir: bool) -> None:
    paths = [str(tree)]
    for folder, directories, files in os.walk(tree):
        directories[:] = [name for name in directories if keep_git_dir or name != ".git"]
        paths += [os.path.join(folder, name) for name in directories + files if keep_git_dir or name != ".git"]
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted(paths):
            archive.add(path, os.path.relpath(path, top), recursive=False, filter=_anonymous)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime = member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member
