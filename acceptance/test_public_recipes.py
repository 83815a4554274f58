"""Public recipes, unedited, with the host's compiler and build tools, from sources that Debian has."""

import pytest
from support.easybuild import public

HOST = "GCCcore,binutils,CMake,pkgconf,pkg-config,Perl,Python,Autotools,Bison"
ON_GCCCORE = """
    bzip2-1.0.8 UnZip-6.0 Zip-3.0 Archive-Zip-1.68 JsonCpp-1.9.5 json-c-0.16 googletest-1.12.1 double-conversion-3.2.1
    Eigen-3.4.0 jbigkit-2.1 libffi-3.4.4 lz4-1.9.4 numactl-2.0.16 PLY-3.11 Yasm-1.3.0
"""
RECIPES = ["tmux-3.3a", "libtree-3.1.1", "uthash-2.3.0", *(f"{each}-GCCcore-12.2.0" for each in ON_GCCCORE.split())]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.mark.parametrize("name", RECIPES)
def test_it_builds_and_loads(bt, cache, name):
    """The host needs autoconf, automake, libtool, bison, cmake, pkgconf, and pip and setuptools for its Python."""
    bt.env |= {"XDG_CACHE_HOME": cache, "BT_ORIGINS": "apt", "BT_USE_HOST": HOST}
    results = bt.results("install", public(f"{name}.eb"))
    assert set(results.values()) == {"built"}
    module = list(results)[-1]
    assert str(bt.software(module)) in bt.shell(f"module load {module} && env | grep ^EBROOT")
    assert bt.results("test", public(f"{name}.eb")) == {module: "tested"}
