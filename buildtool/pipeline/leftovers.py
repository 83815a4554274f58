"""Installed files that need the work directory, which is deleted after the build: mend them, or name them."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from buildtool.base.errors import BuildError
from buildtool.base.files import writable
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.store.manifest import walk

_NAMES_TOOLS = re.compile(
    r"Makeconf|Makefile(\.(inc|config|global))?|Config(\.pm|_heavy\.pl)|_sysconfigdata.*\.py|.*\.(cmake|mk|pc)"
)
"""Files in which a package keeps the programs that it was built with, for what is built against it later."""
_EXTENDS_PYTHONS_PATH = re.compile(r".*\.egg-link|(.*/)?(site|dist)-packages/([^/]*\.pth|__editable__[^/]*\.py)")
"""Files that add to Python's path. Outside site-packages, `.pth` is PyTorch's suffix for weights."""
_STARTS_A_PROGRAM = re.compile(r"\A#!.*|^(?:''')?exec\b.*", re.MULTILINE)
"""The first line, pip's second one, and a wrapper's `exec`. One that is indented may be for running in the sources."""
_SHOWN = 10


def mend_leftovers(build: CurrentBuild, top: Path) -> None:
    """Give the files under `top` the lasting path of each program that they reach through the work directory."""
    work = _WorkDirectory(build)
    for _, entry in walk(top):
        if entry.is_symlink():
            _mend_link(Path(entry), work)
        elif _is_script(entry) or _NAMES_TOOLS.fullmatch(entry.name):
            _mend_text(Path(entry), work)


def refuse_leftovers(build: CurrentBuild) -> None:
    work = _WorkDirectory(build)
    faults = [f"{name} {fault}" for name, entry in walk(build.prefix) if (fault := _fault(name, entry, work))]
    if not faults:
        return
    if len(faults) > _SHOWN:
        faults[_SHOWN:] = [f"and {len(faults) - _SHOWN} more"]
    lines = "\n".join(faults)
    raise BuildError(
        f"the install needs the build directory, which is deleted after the build: {lines}\n"
        "Install what is named there, or correct the file with 'postinstallcmds'."
    )


class _WorkDirectory:
    def __init__(self, build: CurrentBuild) -> None:
        self._build = build
        self._spellings = {str(build.scratch), os.path.realpath(build.scratch)}
        top = "|".join(map(re.escape, self._spellings))
        self.paths = re.compile(rf"(?:{top})(?![\w.-])[^\s\"':;,)]*")
        self.tools = re.compile(rf"(?:{top})/(?:rpath|host-\w+/[^/]+/bin)/[\w.]+")
        """The wrappers around the linker, and the links that stand in for the host's programs."""

    def holds(self, path: str, below: str = "") -> bool:
        return any(f"{path}/".startswith(os.path.join(top, below, "")) for top in self._spellings)

    def lasting(self, path: str) -> str:
        """The path outside that a wrapper or a link leads to; for anything else, the path itself."""
        if self.holds(path, "rpath"):
            folders = [each for each in self._build.env.get("PATH", "").split(":") if not self.holds(each)]
            return shutil.which(os.path.basename(path), path=":".join(folders)) or path
        if not os.path.exists(path) or self.holds(os.path.realpath(path)):
            return path
        # Link by link, so that /usr/bin/python3 does not become the name of today's version.
        while self.holds(path) and os.path.islink(path):
            path = _target(path)
        return os.path.realpath(path) if self.holds(path) else path


def _mend_link(link: Path, work: _WorkDirectory) -> None:
    target = _target(str(link))
    if not work.holds(target):
        return
    lasting = work.lasting(target)
    # The source path lasts no better than the work directory.
    if lasting != target and not work.holds(target, "sources"):
        with writable(link.parent):
            link.unlink()
            link.symlink_to(lasting)
    elif os.path.isfile(target):
        with writable(link.parent):
            link.unlink()
            shutil.copy2(target, link)
        if _starts_like_a_script(str(link)):
            _mend_text(link, work)


def _mend_text(path: Path, work: _WorkDirectory) -> None:
    text, payload = _read(str(path))
    if not work.paths.search(text):
        return

    def lasting(found: re.Match[str]) -> str:
        return work.lasting(found[0])

    mended = _STARTS_A_PROGRAM.sub(lambda line: work.paths.sub(lasting, line[0]), work.tools.sub(lasting, text))
    if mended != text:
        with writable(path):
            path.write_bytes(os.fsencode(mended) + payload)


def _fault(name: str, entry: os.DirEntry[str], work: _WorkDirectory) -> str:
    if entry.is_symlink():
        target = _target(entry.path)
        return f"is a link to {target}" if work.holds(target) else ""
    if _EXTENDS_PYTHONS_PATH.fullmatch(name):
        lines = [line for line in _read(entry.path)[0].splitlines() if not line.startswith("#")]
        if not name.endswith(".py"):  # Its lines are paths, which may be relative.
            lines = [os.path.normpath(os.path.join(os.path.dirname(entry.path), line)) for line in lines]
        found = work.paths.search("\n".join(lines))
        return f"has Python import from {found[0]}" if found else ""
    if _is_script(entry):
        for line in _STARTS_A_PROGRAM.findall(_read(entry.path)[0]):
            # A variable that is set for the program may list the directory among others, and does no harm.
            if found := work.paths.search(re.sub(r"\s\w+=\S+", "", line)):
                return f"runs {found[0]}"
    return ""


def _is_script(entry: os.DirEntry[str]) -> bool:
    """Whether the file is an executable script. The mode is looked at first, so that few files are opened."""
    return bool(entry.stat().st_mode & 0o111) and _starts_like_a_script(entry.path)


def _starts_like_a_script(path: str) -> bool:
    with contextlib.suppress(PermissionError), open(path, "rb", buffering=0) as file:
        return file.read(2) == b"#!"
    return False


def _read(path: str) -> tuple[str, bytes]:
    """A file's text, and the bytes to leave alone: all but the first line where a script carries an archive."""
    data = Path(path).read_bytes()
    end = data.find(b"\n") + 1 if b"\0" in data else len(data)
    return os.fsdecode(data[:end]), data[end:]


def _target(link: str) -> str:
    target = os.readlink(link)
    if not os.path.isabs(target):
        target = os.path.join(os.path.realpath(os.path.dirname(link)), target)
    return os.path.normpath(target)
