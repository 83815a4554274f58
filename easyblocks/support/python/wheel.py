"""Install a wheel directly, with the files that pip would give."""

import configparser
import contextlib
import hashlib
import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.records import InvalidRecordEntry, RecordEntry
from installer.sources import WheelFile
from installer.utils import Scheme, parse_entrypoints, parse_metadata_file

from buildtool.build.api import Build, BuildError
from easyblocks.support.python.interpreter import compile_bytecode, interpreter_of

_BAD_WHEEL = (zipfile.BadZipFile, zlib.error, InstallerError, InvalidRecordEntry, configparser.Error)
_SCRIPTS_WITH_VERSIONS = {"pip", "easy_install"}
"""pip renames these scripts after the version of Python."""

# installer leaves out the bytecode that a wheel has by mistake, and would say so on bt's own terminal.
warnings.filterwarnings("ignore", "Skip installing", RuntimeWarning)


class Wheel(WheelFile):
    """An open wheel."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(archive)
        self._tops = sorted({name.partition("/")[0] for name in archive.namelist() if "/" in name})
        self.metadata = parse_metadata_file(self.read_dist_info("METADATA"))
        self.name = str(self.metadata.get("Name", self.distribution))

    @property
    def data_dir(self) -> str:
        """The name need not be spelt as in the wheel's own."""
        return next((top for top in self._tops if top.endswith(".data")), super().data_dir)

    @property
    def needs_pip(self) -> bool:
        if "entry_points.txt" not in self.dist_info_filenames:
            return False
        try:
            scripts = [name for name, *_ in parse_entrypoints(self.read_dist_info("entry_points.txt"))]
        except (AssertionError, configparser.Error):  # pip takes more forms, and explains those that it refuses.
            return True
        return any(name in _SCRIPTS_WITH_VERSIONS for name in scripts)


@contextlib.contextmanager
def open_wheel(path: Path) -> Iterator[Wheel]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield Wheel(archive)
    except (*_BAD_WHEEL, KeyError, ValueError) as error:
        raise BuildError(f"{path.name} is not a valid wheel: {error.args[-1]}") from None


def install_wheel(build: Build, wheel: Wheel, origin: Path, prefix: Path) -> None:
    """`origin` is the project or the wheel that the recipe gave."""
    python = interpreter_of(build)
    _require_python(wheel, python.version)
    places = {kind: str(prefix / path) for kind, path in python.paths.items()}
    name = wheel.name if origin.is_dir() else wheel.distribution.replace("_", "-")
    places["headers"] = f"{places.pop('include')}/{name}"
    destination = _Compiling(
        places, python.executable, "posix", destdir=build.destdir or None, build=build, cache_tag=python.cache_tag
    )
    metadata = {"INSTALLER": b"bt\n", "REQUESTED": b"", "direct_url.json": _direct_url(origin)}
    installer.install(wheel, destination, metadata)


def _require_python(wheel: Wheel, version: str) -> None:
    if not (required := wheel.metadata["Requires-Python"]):
        return
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    with contextlib.suppress(InvalidSpecifier):  # pip passes over it too.
        if not SpecifierSet(str(required)).contains(version):
            raise BuildError(f"{wheel.name} {wheel.version} requires Python {required}, and this is Python {version}")


def _direct_url(origin: Path) -> bytes:
    about: dict[str, Any] = {"dir_info": {}}
    if not origin.is_dir():
        with open(origin, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        about = {"archive_info": {"hash": f"sha256={digest}", "hashes": {"sha256": digest}}}
    return json.dumps({**about, "url": origin.as_uri()}).encode()


@dataclass
class Destination(SchemeDictionaryDestination):
    """A prefix that other wheels are in, or are being installed into."""

    def path_of(self, scheme: Scheme, path: str) -> Path:
        return self._path_with_destdir(scheme, path)

    def write_to_fs(self, scheme: Scheme, path: str, stream: BinaryIO, is_executable: bool) -> RecordEntry:
        target = self.path_of(scheme, path)
        target.parent.mkdir(parents=True, exist_ok=True)  # installer's own way would race.
        # Wheels that share a namespace may each bring its __init__.py. What is there may be a link, or read-only.
        target.unlink(missing_ok=True)
        self.overwrite_existing = True
        return super().write_to_fs(scheme, path, stream, is_executable)


@dataclass(kw_only=True)
class _Compiling(Destination):
    """A destination that adds bytecode, which installer can only write for the Python that runs it."""

    build: Build
    cache_tag: str
    launchers: dict[str, RecordEntry] = field(default_factory=dict)
    """The scripts that were made from entry points, by name."""

    def write_script(self, name: str, module: str, attr: str, section: Any) -> RecordEntry:
        self.launchers[name] = super().write_script(name, module, attr, section)
        return self.launchers[name]

    def write_file(self, scheme: Scheme, path: Any, stream: BinaryIO, is_executable: bool) -> RecordEntry:
        if scheme == "scripts" and path in self.launchers:  # The wheel's copy of the launcher may be outdated.
            return self.launchers[path]
        return super().write_file(scheme, path, stream, is_executable)

    def finalize_installation(
        self, scheme: Scheme, record_file_path: str, records: Iterable[tuple[Scheme, RecordEntry]]
    ) -> None:
        written = {(kind, record.path): record for kind, record in records}
        sources = [(kind, path) for kind, path in written if path.endswith(".py")]
        sources = [(kind, path) for kind, path in sources if not (kind == "scripts" and path in self.launchers)]
        compile_bytecode(
            self.build, [(self.path_of(kind, path), Path(self.scheme_dict[kind], path)) for kind, path in sources]
        )
        for kind, path in sources:
            folder, name = os.path.split(path)
            bytecode = os.path.join(folder, "__pycache__", f"{name.removesuffix('.py')}.{self.cache_tag}.pyc")
            if self.path_of(kind, bytecode).exists():
                written[kind, bytecode] = RecordEntry(bytecode, None, None)
        # installer would write a path through a place that is the root's too as `./path`.
        here = self.scheme_dict[scheme]
        entries = [(scheme if self.scheme_dict[kind] == here else kind, entry) for (kind, _), entry in written.items()]
        super().finalize_installation(scheme, record_file_path, entries)
