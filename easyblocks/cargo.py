import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import DICTIONARY, FLAG, LIST, Build, BuildError, EasyBlock, Parameter, Recipe, Source, one_of
from easyblocks.support.git_crates import VENDOR, add_git_crate, git_replacements, has_git_crates
from easyblocks.support.jobs import run_cargo


def _crate_as_source(entry: Any) -> dict[str, Any]:
    match entry:
        case (name, version):
            return {"filename": f"{name}-{version}.tar.gz", "crate": (name, version)}
        case (name, version, str(repository), str(commit)):
            url, _, repo_name = repository.rstrip("/").removesuffix(".git").rpartition("/")
            git = {"url": url, "repo_name": repo_name, "commit": commit}
            return {"filename": f"{name}-{version}-{commit[:8]}.tar.xz", "crate": (name, version), "git_config": git}
    raise ValueError("write a crate as ('name', 'version'), or ('name', 'version', 'repository', 'commit')")


class Cargo(EasyBlock):
    """Build a Rust program from the crates that the recipe lists."""

    parameters: ClassVar = {
        "crates": Parameter(
            LIST,
            (),
            "The crates it needs, as `(name, version[, repository, commit])`. Their checksums follow the sources'.",
            inherited=False,
            as_source=_crate_as_source,
        ),
        "offline": Parameter(FLAG, True, "False lets cargo download crates."),
        "enable_tests": Parameter(FLAG, True, "Run `cargo test`."),
        "lto": Parameter(one_of("fat", "thin", "off"), None, "Link-time optimisation."),
        "options": Parameter(DICTIONARY, {}, "As an extension: its `modulename`."),
    }
    tests_by_default = True
    tool_packages: ClassVar = {"cargo": "Rust"}

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["cargo"]

    def extract(self, build: Build, source: Source) -> None:
        if not source.crate or (source == build.recipe.sources[0] and not build["exts_list"]):
            super().extract(build, source)
            return
        if source.git:
            add_git_crate(build, source)
            return
        vendor = build.build_dir / VENDOR
        build.unpack(source, vendor)
        checksum = {"files": {}, "package": hashlib.sha256(build.file(source).read_bytes()).hexdigest()}
        if (folder := vendor / "-".join(source.crate)).is_symlink():
            raise BuildError(f"{source.filename} holds a link where its crate should be")
        (folder / ".cargo-checksum.json").unlink(missing_ok=True)  # The crate's own may be a link to any file.
        (folder / ".cargo-checksum.json").write_text(json.dumps(checksum))

    def configure(self, build: Build) -> None:
        home, vendor = Path(build.env["HOME"], ".cargo"), Path(build.fill("%(builddir)s"), VENDOR)
        settings = ""
        if vendor.is_dir():
            settings = f'[source.crates-io]\nreplace-with = "vendored"\n[source.vendored]\ndirectory = "{vendor}"\n'
        if has_git_crates(build):
            home = home.with_name(f".cargo-{build.build_dir.name}")  # Each extension has a lock file of its own.
            settings += git_replacements(build)
        home.mkdir(exist_ok=True)
        if build["offline"] and settings:
            (home / "config.toml").write_text(settings)
        build.env |= {
            "CARGO_HOME": str(home),
            "CARGO_NET_OFFLINE": str(build["offline"]).lower(),
            "RUST_BACKTRACE": "1",
        }
        if build.for_this_cpu:
            build.env.setdefault("RUSTFLAGS", "-C target-cpu=native")
        if build["lto"]:
            build.env["CARGO_PROFILE_RELEASE_LTO"] = build["lto"]

    def compile(self, build: Build) -> None:
        tests = " --tests" if build["enable_tests"] else ""
        run_cargo(build, f"cargo build --release{tests}", step="build")

    def test(self, build: Build) -> None:
        if build["enable_tests"]:
            run_cargo(build, "cargo test --release", step="test")

    def install(self, build: Build) -> None:
        path = "" if "--path" in build["installopts"] else " --path=."
        # Without its lock file, cargo takes no copy in place of a repository.
        locked = " --locked" if has_git_crates(build) and "--locked" not in build["installopts"] else ""
        run_cargo(build, f"cargo install --root={build.prefix}{path}{locked}", step="install")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"dirs": ["bin"]}
