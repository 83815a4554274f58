"""The CPU that an install is recorded for, and the nodes that may then use it."""

import json
import os

import archspec.cpu
import pytest

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are x86's")
HOST = archspec.cpu.host().name
GCCCORE = {"name": "GCCcore", "version": "12.3.0"}


def recorded(bt, optarch, options=None):
    path = bt.recipe(toolchain=GCCCORE, toolchainopts=options)
    bt("install", path, "--use-host=GCCcore", *([f"--optarch={optarch}"] if optarch else []))
    return json.loads(bt.software("demo/1.0-GCCcore-12.3.0/.bt/receipt.json").read_text())["cpu_target"]


@pytest.mark.parametrize(
    ("optarch", "target"),
    [
        ("", HOST),
        ("GENERIC", "x86_64"),
        ("-march=sapphirerapids -mtune=generic", "sapphirerapids"),
        ("-mtune=generic -O2 -march=znver3", "zen3"),
        ("-mtune=generic -march=native", HOST),
        ("-mtune=native", "x86_64"),
        ("-mcpu=native", "x86_64"),
        ("-march=native -march=x86-64-v2", "x86_64_v2"),
        ("-march=x86-64-v3 -mtune=native -mavx2 -mno-bmi -mfpmath=sse -m64", "x86_64_v3"),
        ("-mavx512vnni -march=core-avx2", "haswell+avx512_vnni"),
        ("-msse2 -msse4.1 -mlzcnt", "x86_64+abm+sse4_1"),
        ("-march=icelake-server", "icelake"),
        ("-march=bdver2", "piledriver"),
        ("-march=cooperlake", "cascadelake+avx512_bf16"),
        ("-march=nextlake", f"{HOST}+nextlake"),
    ],
)
def test_the_target_is_what_the_flags_need(bt, optarch, target):
    assert recorded(bt, optarch) == target


@pytest.mark.parametrize(
    ("optarch", "options", "target"),
    [
        ("GENERIC", {"optarch": "mavx2"}, "x86_64+avx2"),
        ("GENERIC", {"extra_cxxflags": "-g -march=znver2"}, "zen2"),
        ("-march=haswell", {"extra_cflags": "-march=x86-64"}, "haswell"),
        ("", {"optarch": False, "extra_fflags": "-mtune=native -fno-lto"}, "x86_64"),
        ("-march=x86-64-v2", {"extra_cflags": "-mfma", "extra_fflags": "-maes"}, "x86_64_v2+aes+fma"),
    ],
)
def test_a_recipes_own_flags_count_for_every_language(bt, optarch, options, target):
    assert recorded(bt, optarch, options) == target


@pytest.mark.parametrize(
    ("optarch", "status"),
    [("-march=knl -mtune=generic", 2), ("-march=x86-64 -mavx512er", 2), ("-march=core2 -mtune=generic", 0)],
)
def test_a_node_uses_an_install_only_if_it_has_the_instructions(bt, optarch, status):
    recorded(bt, optarch)
    said = bt("plan", "demo", "--use-host=GCCcore", f"--optarch={optarch}", status=status).stderr
    assert ("this node cannot run it" in said) == bool(status)
