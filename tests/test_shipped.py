"""The shipped recipes, from real sources, and `bt` as a user installs it. `.ci/run` builds UCX itself."""

import subprocess
import sys

import pytest
from support.sandbox import ROOT

STACK = ("numactl", "pkgconf", "xz", "libdeflate")
TESTED_ELSEWHERE = {"UCX", "UCX-CUDA", "CUDA", "Java", "Python", "Spark", "Spark-GPU", "Ray", "Ray-GPU"}


def test_the_shipped_recipes_build_from_debians_archive(bt):
    results = bt.results("install", *STACK, "--origins=apt")
    assert set(results.values()) == {"built"}
    shipped = {path.parent.name for path in ROOT.glob("easyconfigs/*/*/*.eb")}
    assert {module.partition("/")[0] for module in results} == shipped - TESTED_ELSEWHERE
    assert bt.shell("module load numactl pkgconf && pkg-config --modversion numa") == "2.0.19\n"


def test_a_checksum_that_debian_does_not_have_is_said_so(bt):
    path = bt.recipe(sources=["x.tar.gz"], checksums=["0" * 64])
    assert "apt: no file in the source index has this checksum" in bt("fetch", path, "--origins=apt", status=3).stderr


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_bt_works_outside_the_checkout(bt, kind):
    def run(*command, **options):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    pip = [sys.executable, "-m", "pip", "--quiet"]
    if kind == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", bt.top, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", bt.top / "venv")
    run(*pip, "--python", bt.top / "venv/bin/python", "install", next(bt.top.glob("*.whl"), f"git+file://{ROOT}"))
    command, where = bt.top / "venv/bin/bt", {"env": bt.env, "cwd": bt.cwd}
    assert f"{bt.top}/venv/" in run(command, "plan", "ucx-1.x.eb", **where)
    run(command, "install", bt.package(), **where)
    assert bt.shell("module load hello && hello") == "hello\n"
