"""Note what a Python process of a build looks for, a line for each, in the file that $BT_LOOKUPS names.

Python imports this as it starts, since its directory is first in PYTHONPATH. `lookups.py` reads the lines.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start of Python.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

_LOG = os.environ.get("BT_LOOKUPS", os.devnull)
_TREES = tuple(filter(None, os.environ.get("BT_TREES", "").split(":")))
"""The prefix, and the trees of extensions that are not in it yet."""
_PROGRAM_FOLDERS = set(os.environ.get("PATH", "").split(":"))
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_LIST_FOR_THEMSELVES = ("importlib", "importlib_metadata", "_frozen_importlib_external")
"""The modules whose listing of site-packages serves a search that the finder here has noted."""
_noted: set[tuple[str, str]] = set()


def note(kind: str, what: str = "") -> None:
    if (kind, what) not in _noted:
        _noted.add((kind, what))
        # It is opened anew each time, since a build may close every descriptor, and may end without any clean-up.
        descriptor = os.open(_LOG, os.O_WRONLY | os.O_APPEND)
        os.write(descriptor, os.fsencode(f"{kind} {what}".replace("\n", " ") + "\n"))
        os.close(descriptor)


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def is_in(frame: FrameType, *packages: str) -> bool:
    """Whether the frame is of one of these packages, or of a copy of it that another package holds."""
    return any(part in packages for part in str(frame.f_globals.get("__name__")).split("."))


class Finder:
    """A finder that finds nothing, and is asked before all others."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        note("import", name.partition(".")[0])

    def find_distributions(self, context: Any = None) -> tuple[()]:
        if name := getattr(context, "name", None):
            note("distribution", name)
        else:
            note(*purpose_of_listing())
        return ()

    def invalidate_caches(self) -> None:
        pass


def purpose_of_listing() -> tuple[str, str]:
    """What the caller wants of all distributions: mostly, the plugins of one group."""
    for frame in callers():
        if frame.f_code.co_name in ("entry_points", "load_setuptools_entrypoints"):
            group = frame.f_locals.get("group") or frame.f_locals.get("params", {}).get("group")
            return "entry-points", group if isinstance(group, str) else "*"
    return "distribution", "*"


def watch_pkg_resources(working_set: Any) -> None:
    """pkg_resources lists all distributions as it is imported, so only the questions that follow tell anything."""
    if hasattr(working_set, "is_watched"):
        return
    find, resolve = working_set.find, working_set.resolve
    entry_points, distributions = working_set.iter_entry_points, working_set.__iter__

    def watched_find(self: Any, req: Any) -> Any:
        note("distribution", req.key)
        return find(self, req)

    def watched_resolve(*arguments: Any, **options: Any) -> Any:
        found = resolve(*arguments, **options)  # It asks `find` for those that it misses.
        for each in found:
            note("distribution", each.key)
        return found

    def watched_entry_points(self: Any, group: str, name: str | None = None) -> Any:
        note("entry-points", group)
        return entry_points(self, group, name)

    def watched_distributions(self: Any) -> Any:
        if not is_in(next(callers()), "pkg_resources"):
            note("distribution", "*")
        return distributions(self)

    working_set.find, working_set.resolve, working_set.is_watched = watched_find, watched_resolve, True
    working_set.iter_entry_points, working_set.__iter__ = watched_entry_points, watched_distributions


def as_text(path: Any) -> str:
    return os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else ""


def note_path(path: Any) -> None:
    text = as_text(path)
    folder, _, name = text.rpartition("/")
    if folder in _PROGRAM_FOLDERS and folder:
        note("program", name)
    elif "-packages/" in text:
        note("in-packages", text.partition("-packages/")[2].partition("/")[0])
    elif text.startswith(_TREES):
        note("path", text)


def note_listing(path: Any) -> None:
    text = as_text(path).rstrip("/")
    if text in _PROGRAM_FOLDERS and text:
        note("program", "*")
    elif not text.endswith(_PACKAGE_FOLDERS):
        note_path(text + "/*")
    elif is_in(caller := next(callers()), "pkg_resources"):
        watch_pkg_resources(caller.f_globals["WorkingSet"])
    elif not is_in(caller, *_LIST_FOR_THEMSELVES):
        note("distribution", "*")


def note_command(program: Any, arguments: Any) -> None:
    words = [as_text(word) for word in arguments] if isinstance(arguments, (list, tuple)) else []
    is_watched = as_text(program) == sys.executable and "-S" not in words
    if not is_watched:
        note("run", os.path.basename(as_text(program)))


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    if event == "open":
        if arguments[0] != _LOG:
            note_path(arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        note_listing(arguments[0])
    elif event == "ctypes.dlopen":
        note("library")
    elif event == "os.system":
        note("run", "sh")
    else:
        note_command(*arguments[:2])


_EVENTS = frozenset(
    ("open", "os.listdir", "os.scandir", "ctypes.dlopen", "os.system", "os.exec", "os.posix_spawn", "subprocess.Popen")
)


class Probe:
    """A function such as `os.stat`, which raises no audit event. Like that, it does not become a method of a class."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.__name__ = function, function.__name__
        for able in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
            if function in able:
                able.add(self)

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        note_path(path)
        return self.function(path, *arguments, **options)


def import_the_hidden_module() -> None:
    """Import the sitecustomize that Python would have found without this one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


sys.meta_path.insert(0, Finder())
import_the_hidden_module()
sys.addaudithook(audit)
for _name in ("stat", "lstat", "access"):
    setattr(os, _name, Probe(getattr(os, _name)))
