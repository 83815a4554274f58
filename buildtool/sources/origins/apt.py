"""The machine's Debian archive, whose source index lists every tarball's SHA-256.

apt runs without root, on private state, at the address that the machine is set to use. Signatures stay checked.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from buildtool.base.errors import describe_os_error
from buildtool.node.system import os_release
from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Hiccup, Progress, Unavailable, with_retries
from buildtool.sources.origins.protocol import Candidate

_SUITES = ("bookworm", "trixie")
_FRESH_SECONDS = 3600
"""An index this young is not fetched again when it lacks a file."""
_HELPER = "/usr/lib/apt/apt-helper"
_ADDRESSES = (
    (r" *\[IP: [^\]]*\]| \((?:[\d.]{7,15}|[\da-f.]*:[\da-f:.]+)\)", ""),
    (r"\w+://[^\s']*/(?=[^\s'])", ""),
    (r"\w+://[^\s']+", "the archive"),
    (r"(?<=connect to )\S*[^\s.]|(?<=connection to )\S*[^\s.]", "the archive"),
    (r"(?:(?<=resolve )|(?<=resolving ))'[^']*'", "the archive"),
)
"""How apt names the archive or its proxy, each with what to say instead. Of a URL, the last name stays."""


class _Entry(NamedTuple):
    package: str
    version: str
    filename: str
    size: int


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    def get(target: Path) -> str:
        return _Apt(settings.environ).fetch(source.checksums, target, progress)

    if source.checksums and os.path.exists(_HELPER) and shutil.which("apt-get"):
        yield Candidate("apt", "apt", get, authoritative=False)


class _Apt:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = {**environ, "LC_ALL": "C"}
        codename = os_release().get("VERSION_CODENAME", "")
        fields = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
        targets = self._run("apt-get", "indextargets", "--no-release-info", "--format", fields).splitlines()
        own = [
            rest[1] for suite, *rest in map(str.split, targets) if suite in (codename, "stable") and rest[0] == "main"
        ]
        if not own:
            raise Unavailable("apt has no main archive for this release")
        suites = dict.fromkeys([*(_SUITES if os_release().get("ID") == "debian" else ()), codename])
        self._sources = "".join(f"deb-src {own[0]} {suite} main\n" for suite in suites)
        self._state = (
            platformdirs.user_cache_path("buildtool") / "apt" / hashlib.sha256(self._sources.encode()).hexdigest()[:12]
        )

    def fetch(self, checksums: Sequence[str], target: Path, progress: Progress) -> str:
        """Download the file that has one of the checksums, and return Debian's name for it."""
        with self._locked():
            entry = self._look_up(checksums) or self._look_up_afresh(checksums)
        if not entry:
            raise Unavailable("no file in the source index has this checksum")
        try:
            with_retries(lambda: self._download(entry, target, progress))
        except Unavailable:
            with self._locked():  # A point release drops the versions that an old index lists.
                newer = self._look_up_afresh(checksums)
            if not newer:
                raise
            with_retries(lambda: self._download(newer, target, progress))
        return entry.filename

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._state.mkdir(mode=0o700, parents=True, exist_ok=True)  # The archive's address may hold a password.
        except OSError as error:
            raise Unavailable(f"its index cannot be kept ({describe_os_error(error)}); set XDG_CACHE_HOME") from None
        with open(self._state / "bt.lock", "w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            yield

    def _look_up_afresh(self, checksums: Sequence[str]) -> _Entry | None:
        return self._look_up(checksums) if self._update() else None

    def _update(self) -> bool:
        """Fetch the index unless it is fresh, and return whether it was fetched."""
        stamp = self._state / "updated"
        if stamp.exists() and time.time() - stamp.stat().st_mtime < _FRESH_SECONDS:
            return False
        for folder in ("lists/partial", "cache/archives/partial"):
            (self._state / folder).mkdir(parents=True, exist_ok=True)
        (self._state / "sources.list").write_text(self._sources)
        (self._state / "apt.conf").write_text(
            f'Dir::State "{self._state}"; Dir::State::status "/dev/null"; Dir::Cache "{self._state}/cache";\n'
            f'Dir::Etc::SourceList "{self._state}/sources.list"; Dir::Etc::SourceParts "/dev/null";\n'
            'Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache ""; APT::Sandbox::User "root";\n'
            'Acquire::Languages "none"; Acquire::GzipIndexes "true";\n'
            "#clear APT::Update;\n"  # The machine's hooks need root, and concern the machine's own state.
        )
        with_retries(lambda: self._run("apt-get", "-c", self._state / "apt.conf", "update", "--error-on=any"))
        stamp.touch()
        return True

    def _look_up(self, checksums: Sequence[str]) -> _Entry | None:
        found = {}
        pattern = "|".join(["^Package: ", "^Version: ", *(f"^ {checksum} " for checksum in checksums)])
        for index in sorted(self._state.glob("lists/*_Sources*")):
            lines = self._run("sh", "-c", '"$0" cat-file "$1" | grep -E "$2"', _HELPER, index, pattern)
            for match in re.finditer(r"^Package: (.+)\nVersion: (.+)\n((?: .+\n)+)", lines, re.MULTILINE):
                for checksum, size, filename in map(str.split, match[3].splitlines()):
                    found[checksum] = _Entry(match[1], match[2], filename, int(size))
        return next((found[checksum] for checksum in checksums if checksum in found), None)

    def _download(self, entry: _Entry, target: Path, progress: Progress) -> None:
        command = ["apt-get", "-c", str(self._state / "apt.conf"), "source", "--download-only", "--tar-only"]
        with (
            tempfile.TemporaryDirectory(dir=target.parent, prefix=".apt") as folder,
            subprocess.Popen(
                [*command, "--only-source", f"{entry.package}={entry.version}"],
                cwd=folder,
                env=self._environ,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            ) as apt,
        ):
            file = Path(folder, entry.filename)
            while True:
                try:
                    complaints = apt.communicate(timeout=0.2)[1]
                    break
                except subprocess.TimeoutExpired:
                    progress(file.stat().st_size if file.exists() else 0, entry.size)
            if not (file.exists() and file.stat().st_size == entry.size):
                reason = _first_error(complaints)
                raise Unavailable(reason) if " 404 " in reason else Hiccup(reason)
            file.replace(target)

    def _run(self, *command: str | Path) -> str:
        done = subprocess.run(command, env=self._environ, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise Hiccup(_first_error(done.stderr))
        return done.stdout.decode(errors="replace")


def _first_error(output: bytes) -> str:
    errors = re.findall(r"^E: (.+)", output.decode(errors="replace"), re.MULTILINE)
    if not errors:
        return "apt failed without a reason"
    reason: str = errors[0]
    # The archive's address is the site's own business, and reasons end up in public reports.
    for address, instead in _ADDRESSES:
        reason = re.sub(address, instead, reason)
    return reason
