import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import DICTIONARY, FLAG, LIST, Build, BuildError, EasyBlock, Parameter, Recipe, Source, one_of
from easyblocks.support.jobs import run_cargo

_VENDOR = "easybuild_vendor"
"""The directory of the unpacked crates. Recipes' patches have this name in their paths."""


def _crate_as_source(entry: Any) -> dict[str, Any]:
    match entry:
        case (name, version):
            return {"filename": f"{name}-{version}.tar.gz", "crate": (name, version)}
        case (name, version, str(repository), commit):
            url, _, repo_name = repository.removesuffix(".git").rpartition("/")
            git = {"url": url, "repo_name": repo_name, "commit": commit}
            return {"filename": f"{name}-{version}-{commit}.tar.xz", "crate": (name, version), "git_config": git}
    raise ValueError("write a crate as ('name', 'version')")


class Cargo(EasyBlock):
    """Build a Rust program from the crates that the recipe lists."""

    parameters: ClassVar = {
        "crates": Parameter(
            LIST,
            (),
            "The crates it needs, as `(name, version)`. Their checksums follow the sources'.",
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

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        if from_git := [source.crate[0] for source in recipe.sources if source.crate and source.git]:
            yield "crates", f"bt does not implement crates from git repositories, such as {from_git[0]}"

    def extract(self, build: Build, source: Source) -> None:
        if not source.crate or (source == build.recipe.sources[0] and not build["exts_list"]):
            super().extract(build, source)
            return
        vendor = build.build_dir / _VENDOR
        build.unpack(source, vendor)
        checksum = {"files": {}, "package": hashlib.sha256(build.file(source).read_bytes()).hexdigest()}
        if (folder := vendor / "-".join(source.crate)).is_symlink():
            raise BuildError(f"{source.filename} holds a link where its crate should be")
        (folder / ".cargo-checksum.json").unlink(missing_ok=True)  # The crate's own may be a link to any file.
        (folder / ".cargo-checksum.json").write_text(json.dumps(checksum))

    def configure(self, build: Build) -> None:
        home, vendor = Path(build.env["HOME"], ".cargo"), Path(build.fill("%(builddir)s"), _VENDOR)
        home.mkdir(exist_ok=True)
        if build["offline"] and vendor.is_dir():
            (home / "config.toml").write_text(
                f'[source.crates-io]\nreplace-with = "vendored"\n[source.vendored]\ndirectory = "{vendor}"\n'
            )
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
        run_cargo(build, f"cargo install --root={build.prefix}{path}", step="install")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"dirs": ["bin"]}
