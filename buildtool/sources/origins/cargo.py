"""Rust crates, through the machine's own cargo and its settings."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from buildtool.base.files import sha256
from buildtool.recipes.inputs import Source
from buildtool.settings.values import Settings
from buildtool.sources.download import Progress, Unavailable
from buildtool.sources.origins.protocol import Candidate


def candidates(source: Source, settings: Settings, progress: Progress) -> Iterator[Candidate]:
    if source.crate and not source.git:
        name, version = source.crate
        yield Candidate("cargo", "cargo", partial(_fetch, name, version, source.checksums, settings.environ))


def _fetch(name: str, version: str, checksums: Sequence[str], environ: Mapping[str, str], target: Path) -> None:
    cache = Path(environ.get("CARGO_HOME") or Path.home() / ".cargo", "registry", "cache")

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
