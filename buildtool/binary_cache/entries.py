"""A binary cache: for each key, an entry with the receipt and the digest of an archive, and perhaps its signature."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.base.diagnostics import read_file
from buildtool.base.errors import Error, ExternalError, UsageError
from buildtool.base.files import draft_of, sha256
from buildtool.base.json_record import Damaged, Stored
from buildtool.pipeline.build_directory import MARK
from buildtool.settings.values import Settings
from buildtool.sources.download import Missing, Progress, Unavailable, download
from buildtool.store.layout import OWN
from buildtool.store.manifest import differences, read_manifest
from buildtool.store.receipt import Receipt
from buildtool.store.replaced import REPLACED

Verdict = Literal["pushed", "present", "superseded"]
_NAMESPACE = "bt-binary-cache"


class CacheEntry(Stored):
    FORMAT = 2

    sha256: str
    size: int
    receipt: Receipt


class Cached(NamedTuple):
    receipt: Receipt
    archive: Path
    is_download: bool


def check_pushable(prefix: Path, receipt: Receipt) -> None:
    if harmed := [name for name, how in differences(prefix) if how != "added"]:
        raise UsageError(f"{receipt.module} is not as it was installed ({harmed[0]}); see: bt verify {receipt.module}")


def verdict_on(receipt: Receipt, cache: Path, signing_key: Path | None, rolled_back: Collection[str] | None) -> Verdict:
    """A later build with the same key was made to repair the earlier, and wins, unless it has been `rolled_back`.

    Where `rolled_back` is None, this build wins over any.
    """
    path = _entry_path(cache, receipt)
    if not (there := _whole_entry(path)):
        return "pushed"
    is_signed = path.with_suffix(".sig").exists()
    if rolled_back is not None and receipt.build_id == there.receipt.build_id:
        return "pushed" if signing_key and not is_signed else "present"
    if (
        rolled_back is not None
        and there.receipt.build_id not in rolled_back
        and _built_at(receipt) <= _built_at(there.receipt)
    ):
        return "superseded"
    if is_signed and not signing_key:
        raise UsageError(f"{path} is signed, so its successor must be too: set cache-signing-key")
    return "pushed"


def _built_at(receipt: Receipt) -> str:
    return receipt.built_at or receipt.installed_at


def _entry_path(cache: Path, receipt: Receipt) -> Path:
    return cache / receipt.module / f"{receipt.key}.json"


def push(prefix: Path, receipt: Receipt, cache: Path, signing_key: Path | None) -> None:
    """The entry is written last, so a reader never meets half of one."""
    path = _entry_path(cache, receipt)
    replaced = _whole_entry(path)
    with draft_of(unnamed := path.with_name(f".{os.urandom(6).hex()}.tar.gz")) as draft:
        options = ["--no-recursion", "--null", "--files-from=-", "--owner=0", "--group=0", "--mode=u+w"]
        names = b"".join(os.fsencode(f"./{name}\0") for name in _own_paths(prefix))
        _run(["tar", "-C", f"{prefix}/", "-czf", str(draft.absolute()), *options], names)
        entry = CacheEntry(sha256(draft), draft.stat().st_size, receipt)
    unnamed.replace(path.with_name(f"{entry.sha256}.tar.gz"))
    with draft_of(path) as draft:
        draft.write_text(entry.to_json())
        if signing_key:
            signature = _run(["ssh-keygen", "-Y", "sign", "-f", str(signing_key), "-n", _NAMESPACE], draft.read_bytes())
            with draft_of(path.with_suffix(".sig")) as signed:
                signed.write_bytes(signature)
    if replaced and replaced.sha256 != entry.sha256:
        path.with_name(f"{replaced.sha256}.tar.gz").unlink(missing_ok=True)


def _own_paths(prefix: Path) -> Iterator[str]:
    """What was installed, with its empty directories, and none of what others have added."""
    yield from (name for name in read_manifest(prefix).files if os.path.lexists(prefix / name))
    own = (str(path.relative_to(prefix)) for path in (prefix / OWN).rglob("*") if not path.is_dir())
    yield from (name for name in own if name not in (f"{OWN}/receipt.json", REPLACED))
    yield from (os.path.relpath(folder, prefix) for folder, below, files in os.walk(prefix) if not (below or files))


def _whole_entry(path: Path) -> CacheEntry | None:
    try:
        entry = CacheEntry.read(path)
        return entry if sha256(path.with_name(f"{entry.sha256}.tar.gz")) == entry.sha256 else None
    except (OSError, Damaged):
        return None


def look_up(
    module: str, key: str, settings: Settings, notice: Callable[[str], None], progress: Progress
) -> Cached | None:
    for cache in settings.binary_cache:
        try:
            return _take(f"{cache.rstrip('/')}/{module}", module, key, settings, progress)
        except _Absent:
            continue
        except (Unavailable, Error) as error:
            notice(f"the entry {module}/{key}.json in {cache} is not used: {error}")
    return None


class _Absent(Exception):
    pass


def _take(folder: str, module: str, key: str, settings: Settings, progress: Progress) -> Cached:
    is_remote = "://" in folder
    with tempfile.TemporaryDirectory(prefix="bt-") as scratch:
        path = Path(scratch, "entry")
        try:
            download(f"{folder}/{key}.json", path, settings.download_timeout, progress)
        except Missing:
            raise _Absent from None
        if is_remote:
            _verify(path, f"{folder}/{key}.sig", settings)
        try:
            entry = CacheEntry.read(path)
        except UsageError as error:
            raise Unavailable(str(error).replace(str(path), "it")) from None
    if (entry.receipt.module, entry.receipt.key) != (module, key):
        raise Unavailable("it is that of another build")
    archive = Path(folder, f"{entry.sha256}.tar.gz")
    try:
        if is_remote:
            settings.buildpath.mkdir(parents=True, exist_ok=True)
            archive = Path(tempfile.mkdtemp(dir=settings.buildpath, prefix="download-"), "archive")
            archive.with_name(MARK).touch()
            download(f"{folder}/{entry.sha256}.tar.gz", archive, settings.download_timeout, progress)
        if not archive.is_file() or sha256(archive) != entry.sha256:
            raise Unavailable("its archive is damaged or missing")
    except Unavailable:
        discard(Cached(entry.receipt, archive, is_remote))
        raise
    return Cached(entry.receipt, archive, is_remote)


def discard(cached: Cached) -> None:
    if cached.is_download:
        shutil.rmtree(cached.archive.parent, ignore_errors=True)


def _verify(entry: Path, address: str, settings: Settings) -> None:
    if not settings.cache_trusted_keys:
        raise Unavailable("an entry from a URL needs a signature; name the keys that you trust with cache-trusted-keys")
    signature, signers = entry.with_name("signature"), entry.with_name("signers")
    try:
        download(address, signature, settings.download_timeout, lambda done, total: None)
    except Missing:
        raise Unavailable("it is not signed") from None
    keys = map(str.strip, read_file(settings.cache_trusted_keys).text.splitlines())
    signers.write_text("".join(f"site {key}\n" for key in keys if key and not key.startswith("#")))
    try:
        _run(
            ["ssh-keygen", "-Y", "verify", "-f", str(signers), "-I", "site", "-n", _NAMESPACE, "-s", str(signature)],
            entry.read_bytes(),
        )
    except ExternalError as error:
        raise Unavailable(f"it is not signed by a trusted key ({error})") from None


def _run(command: list[str], text: bytes) -> bytes:
    if not shutil.which(command[0]):
        raise ExternalError(f"there is no {command[0]} on PATH")
    done = subprocess.run(command, input=text, capture_output=True)
    if done.returncode and b"option -- Y" in done.stderr:
        raise UsageError(
            f"{shutil.which(command[0])} is too old for signatures: put that of OpenSSH 8.1 or later on PATH"
        )
    if done.returncode:
        raise ExternalError(f"{command[0]}: {' '.join((done.stderr or done.stdout).decode(errors='replace').split())}")
    return done.stdout
