"""A git source, as an archive that has the same bytes wherever it is made."""

import contextlib
import gzip
import lzma
import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any

from buildtool.files import remove_tree
from buildtool.recipes.inputs import GitSource
from buildtool.sources.download import Hiccup, Unavailable, with_retries

_SAFE_SETTINGS = ("submodule.", "advice.", "core.autocrlf=", "core.symlinks=", "protocol.file.allow=", "url.")
"""Most of git's other settings can name a program, and fetching runs nothing that a recipe chooses."""


def archive_git_source(source: GitSource, filename: str, target: Path) -> None:
    if not shutil.which("git"):
        raise Unavailable("git is not installed")
    if refused := [each for each in source.extra_config_params if not each.startswith(_SAFE_SETTINGS)]:
        raise Unavailable(f"the git setting '{refused[0]}' is not allowed in a recipe")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".git") as folder:
        tree = Path(folder, source.clone_into or source.repo_name)
        with_retries(lambda: _check_out(source, tree))
        with open(target, "wb") as file, _compressed(file, filename) as stream:
            _write_archive(tree, Path(folder), stream, source.keep_git_dir)


def _check_out(source: GitSource, tree: Path) -> None:
    import git

    remove_tree(tree)
    tree.mkdir(parents=True)
    client = git.Git(tree)
    client.update_environment(GIT_TERMINAL_PROMPT="0", GIT_ALLOW_PROTOCOL="file:git:http:https:ssh")
    client.set_persistent_git_options(c=["core.autocrlf=false", *source.extra_config_params])
    address = f"{source.url.rstrip('/')}/{source.repo_name}.git"
    try:
        client.clone("--no-checkout", "--", address, ".")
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
            client.submodule(
                "update", "--init", *["--recursive"] * bool(source.recursive), "--", *source.recurse_submodules
            )
    except git.GitCommandError as error:
        reason = str(error.stderr).partition("fatal: ")[2].split("\n")[0].rstrip("'")
        raise Hiccup(f"git exited with {error.status}: {reason}") from None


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
