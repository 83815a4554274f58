import subprocess

import pytest
from support.easybuild import eb
from support.maturin import MATURIN
from support.project import git
from support.sandbox import sha256, write_files

ALONE = {"Cargo.toml": '[package]\nname = "alone"\nversion = "1.0.0"\n', "src/lib.rs": 'pub const A: &str = "hel";'}
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/x", "crates/y"]\n'
    '[workspace.package]\nversion = "2.0.0"\nedition = "2021"\n'
    '[workspace.dependencies]\ninner = { path = "crates/y", version = "2" }\n',
    "word": "lo",
    "crates/x/Cargo.toml": '[package]\nname = "outer"\nversion.workspace = true\nedition.workspace = true\n'
    "[dependencies]\ninner.workspace = true\n",
    "crates/x/src/lib.rs": "pub use inner::B;",
    "crates/x/tests/fixture/Cargo.toml": '[package]\nname = "inner"\nversion = "0.0.0"\n',
    "crates/x/tests/template/Cargo.toml": "{{ not TOML }}",
    "crates/y/Cargo.toml": '[package]\nname = "inner"\nversion.workspace = true\n',
    "crates/y/src/lib.rs": 'pub const B: &str = include_str!("../../../word");',
}


def repository(bt, name, files):
    write_files(folder := bt.top / f"{name}.git", files)
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "All")
    return f"file://{folder}", git(folder, "rev-parse", "HEAD")


@pytest.fixture
def program(bt):
    """The source of a program that takes one repository by its branch and another by a revision, and its crates."""
    bt.with_tools()
    alone, both = repository(bt, "alone", ALONE), repository(bt, "both", WORKSPACE)
    files = {
        "Cargo.toml": '[package]\nname = "hello"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n'
        f'alone = {{ git = "{alone[0]}", branch = "main" }}\nouter = {{ git = "{both[0]}", rev = "{both[1][:7]}" }}\n',
        "src/main.rs": 'fn main() { println!("{}{}", alone::A, outer::B); }',
        "pyproject.toml": MATURIN,
    }
    write_files(bt.top / "hello", files)
    env = {**bt.env, "CARGO_HOME": str(bt.top / "cargo")}
    subprocess.run(["cargo", "generate-lockfile", "--quiet"], cwd=bt.top / "hello", env=env, check=True)
    source = bt.source("hello-1.0.tar.gz", {**files, "Cargo.lock": (bt.top / "hello/Cargo.lock").read_text()})
    return source, [("alone", "1.0.0", *alone), ("outer", "2.0.0", *both), ("inner", "2.0.0", *both)]


def take_the_repositories_away(bt):
    for folder in bt.top.glob("*.git"):
        folder.rename(folder.with_suffix(".gone"))


@pytest.mark.parametrize("easyblock", ["Cargo", "CargoPythonBundle"])
def test_crates_from_git_are_built_without_their_repositories(bt, program, easyblock):
    source, crates = program
    own = source if easyblock == "Cargo" else {"exts_list": [("hello", "1.0", {**source, "modulename": False})]}
    path = bt.recipe("hello", easyblock=easyblock, crates=crates, **own)
    bt("fetch", path, "--origins=upstream")
    take_the_repositories_away(bt)
    bt("install", path)
    assert bt.shell("module load hello; hello") == "hello\n"


def test_their_archives_are_easybuilds_and_one_clone_serves_a_repository(bt, program):
    source, crates = program
    eb(
        bt,
        "--fetch",
        f"--sourcepath={bt.top}/theirs:{bt.sources}",
        bt.recipe(easyblock="Cargo", crates=crates, **source),
    )
    checksums = [{path.name: sha256(path.read_bytes())} for path in bt.top.glob("theirs/d/demo/*.tar.xz")]
    assert len(checksums) == 3
    crates[2] = (*crates[2][:2], "file:///nowhere/both.git", crates[2][3])
    path = bt.recipe(easyblock="Cargo", crates=crates, **{**source, "checksums": source["checksums"] + checksums})
    sources = bt.json("fetch", path, "--origins=upstream")["entries"][0]["outcome"]["sources"]
    assert [each["origin"] for each in sources] == ["source path", "upstream", "upstream", "source path"]


def test_a_crate_that_its_repository_lacks_is_named(bt, program):
    source, crates = program
    path = bt.recipe(easyblock="Cargo", crates=[("absent", *crates[0][1:])], **source)
    assert "has no crate named absent" in bt("install", path, "--origins=upstream", status=1).stderr
