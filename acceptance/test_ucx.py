"""UCX on CUDA, and UCX's own test suite under AddressSanitizer."""

import os

import pytest

from buildtool.node.gpus import find_gpus


def trials(record):
    return {each["name"]: each["result"] for entry in record["entries"] for each in entry["outcome"]["trials"]}


def test_one_easystack_installs_the_lot_and_ucx_finds_its_cuda_transports(bt):
    bt.reach_registries()
    found = trials(bt.json("install", "clusters.yml", "--accept-eula-for=CUDA", "--origins=apt,pip,conda"))
    for stack, program in (("Spark-GPU", "spark-submit"), ("Ray-GPU", "ray-start")):
        found_at = bt.shell(f"module load {stack}; command -v {program} nvcc ucx_info").splitlines()
        assert [path.startswith(str(bt.prefix)) for path in found_at] == [True] * 3
    assert found["ucx_info loads the CUDA plugin"] == "passed"
    assert found["CUDA memory latency"] == ("passed" if find_gpus(os.environ).usable else "skipped")
    assert list(trials(bt.json("test", "ucx")).values()).count("passed") >= 4


@pytest.mark.gpu
@pytest.mark.skipif(not find_gpus(os.environ).usable, reason="this node has no GPU")
def test_ucx_sends_cuda_memory_with_the_hosts_cuda(bt):
    """Without a network, BT_SOURCEPATH names a folder that `bt fetch ucx` has filled."""
    bt.env |= {name: os.environ[name] for name in ("PATH", "CUDA_HOME", "BT_SOURCEPATH") if name in os.environ}
    found = trials(bt.json("install", "ucx-cuda", "--use-host=CUDA", "--origins=apt"))
    assert found["CUDA memory latency"] == found["CUDA memory bandwidth"] == "passed"


def test_ucxs_own_tests_pass_under_addresssanitizer(bt):
    tests = bt.json("install", "UCX-1.18.1-asan.eb", "--origins=apt")["entries"][0]["tests"]
    assert (tests["tool"], tests["failed"]) == ("googletest", 0)
    assert tests["passed"] > 100
