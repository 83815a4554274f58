"""The MPICH toolchain against the real MPICH, which is Debian's, unpacked."""

import os
import subprocess

import pytest
from support.mpich import RANKS, unpack_mpich
from support.sandbox import OFFLINE

from buildtool.toolchains.build_toolchain import build_toolchain


@pytest.fixture(scope="module")
def mpich(tmp_path_factory):
    """The environment in which its programs have their usual names."""
    top = tmp_path_factory.mktemp("mpich")
    unpack_mpich(top)
    libraries = next(top.glob("usr/lib/*/libmpich.so")).parent
    return {"PATH": f"{top}/usr/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": str(libraries)}


@pytest.mark.parametrize("language", ["CC", "CXX", "F77", "F90", "FC"])
def test_each_wrapper_calls_the_toolchains_compiler(mpich, language):
    variables = build_toolchain("gmpich", {"usempi": True}, None, {}).variables
    marked = {name: f"the-{value}" for name, value in variables.items() if name.startswith("MPICH_")}
    shown = subprocess.check_output([variables[language], "-show"], env=mpich | marked, text=True)
    assert shown.split()[0] == f"the-{variables[f'{language}_SEQ']}"


def test_the_variables_name_libraries_that_it_has(mpich):
    variables = build_toolchain("gmpich", {}, None, {}).variables
    named = {os.path.basename(variables[name]) for name in ("MPI_LIB_SHARED", "MPI_LIB_STATIC")}
    assert named <= set(os.listdir(mpich["LD_LIBRARY_PATH"]))


def test_two_ranks_add_up_on_one_core(mpich, tmp_path):
    toolchain = build_toolchain("gmpich", {"usempi": True}, None, {})
    (tmp_path / "ranks.c").write_text(RANKS)
    one_core = f"taskset -c {min(os.sched_getaffinity(0))}"
    script = f"$CC $CFLAGS ranks.c -o ranks && timeout 120 {one_core} {toolchain.mpi.launch(2)} ./ranks"
    env = mpich | toolchain.variables
    assert subprocess.check_output([*OFFLINE, "sh", "-c", script], env=env, cwd=tmp_path, text=True) == "22"
