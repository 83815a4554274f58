"""A private repository in the user's cache, where all of bt's git work is done. No checkout of theirs is touched."""

import contextlib
import fcntl
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import platformdirs

from buildtool.base.errors import ExternalError, UsageError
from buildtool.forge.git.program import run_git
from buildtool.forge.hosts import check_encrypted
from buildtool.forge.token import Token
from buildtool.sources.download import Hiccup, Unavailable, with_retries

# The token is in the environment of git and of this helper alone: not in an address, an argument or a file.
_HELPER = '!f() { test "$1" = get && printf "username=x-access-token\\npassword=%s\\n" "$BT_GIT_TOKEN"; }; f'
_REFUSALS = r"Authentication failed|could not read Username|error: 40[13]|[Pp]ermission.*denied|remote rejected"


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode in ("100644", "100755")

    @property
    def is_executable(self) -> bool:
        return self.mode == "100755"


Tree = dict[str, Blob]


def is_plain(path: str, blob: Blob) -> bool:
    """Whether it is safe to write. A link could lead anywhere, and attributes could run a filter."""
    return blob.is_file and not {"..", ".git", ".gitattributes", ""} & set(path.lower().split("/"))


@contextlib.contextmanager
def open_mirror(address: str, token: Token | None) -> Iterator["Mirror"]:
    top = platformdirs.user_cache_path("buildtool") / "git" / hashlib.sha256(address.encode()).hexdigest()[:12]
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(top / "bt.lock", "w") as lock, tempfile.TemporaryDirectory(dir=top) as scratch:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        (top / "shallow.lock").unlink(missing_ok=True)  # Left by a git that was killed.
        yield Mirror(top, Path(scratch), address, token)


class Mirror:
    def __init__(self, top: Path, scratch: Path, address: str, token: Token | None) -> None:
        self.path, self._address = top, address
        self._env = {
            "GIT_DIR": str(top),
            "GIT_INDEX_FILE": str(scratch / "index"),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ASKPASS": "",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        self._env |= {"GIT_ALLOW_PROTOCOL": "file:http:https:ssh", "GIT_OBJECT_DIRECTORY": str(top / "objects")}
        settings = ["core.hooksPath=/dev/null", "gc.auto=0", "http.lowSpeedLimit=1", "http.lowSpeedTime=120"]
        settings += ["core.attributesFile=/dev/null", "core.autocrlf=false", "core.fsmonitor=false"]
        self._advice = "Check that your token may write to this repository and branch."
        # The address comes from the forge's API, which may name any host.
        if token and not token.is_for(address):
            self._advice = f"Your token is for {token.host}, so git did not get it for {address}."
        elif token and (parts := urlsplit(address)).netloc:
            check_encrypted(address)
            self._env["BT_GIT_TOKEN"] = token.value
            # The empty one first, so that no helper of the user's stores the token.
            settings += ["credential.helper=", f"credential.{parts.scheme}://{parts.netloc}.helper={_HELPER}"]
        self._options = [word for setting in settings for word in ("-c", setting)]
        self._run("init", "--bare", "--quiet")

    def branches(self, address: str) -> dict[str, str]:
        lines = self._remote("ls-remote", "--heads", "--", address).splitlines()
        return {name.removeprefix("refs/heads/"): commit for commit, name in map(str.split, lines)}

    def has_branches(self, address: str) -> bool:
        with contextlib.suppress(Unavailable):
            return bool(self._run("ls-remote", "--heads", "--", address))
        return False

    def fetch(self, name: str, address: str = "") -> str:
        """Fetch the commit that a ref or a hash names, without its history, and return its hash."""
        return self.fetch_all([name], address)[0]

    def fetch_all(self, names: Sequence[str], address: str = "") -> list[str]:
        """Do as `fetch` does for several names, in one exchange."""
        kept = [f"refs/bt/{hashlib.sha256((address + name).encode()).hexdigest()[:16]}" for name in names]
        specs = (f"+{name}:{ref}" for name, ref in zip(names, kept, strict=True))
        self._remote("fetch", "--quiet", "--no-tags", "--depth=1", "--", address or self._address, *specs)
        return self._run("rev-parse", *kept).split()

    def tree(self, commit: str) -> Tree:
        entries = (entry.partition("\t") for entry in self._run("ls-tree", "-r", "-z", commit).split("\0") if entry)
        return {path: Blob(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in entries}

    def tree_beside(self, commit: str, other: str, its_tree: Tree) -> Tree:
        """A commit's tree, made from another commit's and their differences, which is quicker than listing it."""
        tree, fields = dict(its_tree), self._run("diff-tree", "-r", "-z", "--no-renames", other, commit).split("\0")
        for facts, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, _, blob_id, change = facts.split()
            if change == "D":
                del tree[path]
            else:
                tree[path] = Blob(mode, blob_id)
        return tree

    def store(self, files: Mapping[str, Path]) -> Tree:
        ids = self._run("hash-object", "-w", "--no-filters", "--", *map(os.path.abspath, files.values())).split()
        return {path: Blob("100644", id) for path, id in zip(files, ids, strict=True)}

    def export(self, tree: Tree, into: Path) -> None:
        """Write a tree's plain files, byte for byte."""
        self._index("--empty", {path: blob for path, blob in tree.items() if is_plain(path, blob)})
        self._run("checkout-index", "--all", "--force", env={"GIT_WORK_TREE": str(into)})

    def commit(self, parent: str, files: Tree, message: str, identity: Mapping[str, str]) -> str:
        """Commit the files on top of `parent`, and return the commit: `parent` itself if they change nothing."""
        known = self.tree(parent)
        changed = {path: blob.id for path, blob in files.items() if path not in known or known[path].id != blob.id}
        if not changed:
            return parent
        modes = {path: known[path].mode if path in known and known[path].is_file else "100644" for path in changed}
        self._index(parent, {path: Blob(modes[path], content) for path, content in changed.items()})
        env = {
            f"GIT_{role}_{key.upper()}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        return self._run("commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, self._run("write-tree"), env=env)

    def push(self, commit: str, address: str, branch: str, base: str) -> None:
        """Push a commit to a branch, never by force. `base` is the ref of the target that the commit stands on."""
        push = ("push", "--quiet", "--", address, f"{commit}:refs/heads/{branch}")
        try:
            self._remote(*push)
        except UsageError as error:
            if "shallow update not allowed" not in str(error):
                raise
            # A fork that is behind, and shares no objects with its parent, needs the history in between.
            self._remote("fetch", "--quiet", "--no-tags", "--unshallow", "--", self._address, base)
            self._remote(*push)

    def _index(self, start: str, files: Tree) -> None:
        """Fill the index with a commit's files, and these over them."""
        self._run("read-tree", start)
        entries = "".join(f"{blob.mode} {blob.id}\t{path}\0" for path, blob in files.items())
        self._run("update-index", "-z", "--index-info", given=entries)

    def _remote(self, *arguments: str) -> str:
        try:
            return with_retries(lambda: self._attempt(arguments))
        except Unavailable as unavailable:
            raise ExternalError(str(unavailable)) from None

    def _attempt(self, arguments: tuple[str, ...]) -> str:
        try:
            return self._run(*arguments)
        except Hiccup as hiccup:
            if re.search(_REFUSALS, str(hiccup)):
                raise UsageError(f"{hiccup}\n{self._advice}") from None
            if re.search(r"\[rejected\]|couldn't find remote ref|not our ref|unadvertised object", str(hiccup)):
                raise Unavailable(str(hiccup)) from None
            raise

    def _run(self, *arguments: str, env: Mapping[str, str] | None = None, given: str = "") -> str:
        status, out, err = run_git([*self._options, *arguments], self.path, {**self._env, **(env or {})}, given)
        if status:
            said = "; ".join(line.strip() for line in err.splitlines() if line.strip() and not line.startswith("hint:"))
            raise Hiccup(f"git {arguments[0]} exited with {status}: {said}")
        return out
