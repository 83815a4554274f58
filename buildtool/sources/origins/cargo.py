"""Rust crates, through the machine's own cargo, or else from the registry that cargo's settings name."""

import json
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from buildtool.base.files import sha256
from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Progress, Unavailable, download
from buildtool.sources.origins.protocol import Candidate


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    if source.crate and not source.git:
        name, version = source.crate
        yield Candidate("cargo", "cargo", partial(_fetch, name, version, source.checksums, settings.environ))
        if index := _sparse_index(settings.environ):
            yield Candidate("cargo", "cargo's registry", partial(_download, index, source, settings, progress))


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CARGO_HOME") or Path(environ.get("HOME", "/"), ".cargo"))


def _sparse_index(environ: Mapping[str, str]) -> str:
    """The address of the registry that stands in for the public one; empty if there is none."""
    try:
        file = next(path for name in ("config", "config.toml") if (path := _home(environ) / name).is_file())
        settings = tomllib.loads(file.read_text("utf-8-sig"))
        name = settings["source"]["crates-io"]["replace-with"]
        index = str(settings["source"].get(name, {}).get("registry") or settings["registries"][name]["index"])
    except (StopIteration, OSError, ValueError, LookupError, TypeError, AttributeError):
        return ""
    return index.removeprefix("sparse+").rstrip("/") if index.startswith("sparse+") else ""


def _download(index: str, source: Source, settings: Settings, progress: Progress, target: Path) -> None:
    """Download a crate as the page "Registry Index" of cargo's manual describes it."""
    download(f"{index}/config.json", target, settings.download_timeout, progress)
    try:
        address = str(json.loads(target.read_bytes())["dl"])
    except (ValueError, LookupError, TypeError):
        raise Unavailable("its config.json does not say where the crates are") from None
    name, version = source.crate
    prefix = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    markers = {"crate": name, "version": version, "prefix": prefix, "lowerprefix": prefix.lower()}
    markers["sha256-checksum"] = source.checksums[0] if source.checksums else ""
    if "{" not in address:
        address = f"{address.rstrip('/')}/{{crate}}/{{version}}/download"
    for marker, value in markers.items():
        address = address.replace(f"{{{marker}}}", value)
    if not address.startswith(("http://", "https://")):
        raise Unavailable("its config.json gives no web address for the crates")
    download(address, target, settings.download_timeout, progress)


def _fetch(name: str, version: str, checksums: Sequence[str], environ: Mapping[str, str], target: Path) -> None:
    cache = _home(environ) / "registry" / "cache"

    def cached() -> list[Path]:
        return sorted(cache.glob(f"*/{name}-{version}.crate"), key=lambda path: sha256(path) not in checksums)

    if not any(sha256(path) in checksums for path in cached()):
        if not (cargo := shutil.which("cargo", path=environ.get("PATH"))):
            raise Unavailable("there is no cargo on PATH; load a module of Rust 1.82 or newer first")
        # `cargo info` downloads one crate without its dependencies, and retries by itself.
        command = [cargo, "info", "--quiet", "--registry=crates-io", "--", f"{name}@{version}"]
        done = subprocess.run(command, cwd="/", env=environ, stdin=subprocess.DEVNULL, capture_output=True)
        if not cached():
            raise Unavailable(done.stderr.decode(errors="replace").strip().partition("\n")[0] or "it gave no file")
    shutil.copyfile(cached()[0], target)
