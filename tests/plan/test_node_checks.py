import pytest
from support.nvml import pretend_gpus


def test_the_plan_lists_every_unmet_need_at_once(bt):
    pretend_gpus(bt, ("NVIDIA A100", "8.0"))
    needs = {"compute_capability": "9.0", "memory": "900T", "cpu_features": ["warp9"], "architectures": ["vax"]}
    message = bt("plan", bt.recipe(needs=needs), bt.recipe("two", _bt_needs={"gpus": 2}), status=2).stderr
    for part in (
        "capability 9.0, and this node has 8.0",
        "900T of memory",
        "with warp9",
        "needs vax",
        "2 GPUs, and this node has 1",
    ):
        assert part in message
    bt("plan", bt.recipe(needs={"gpus": 1, "compute_capability": "7.5", "memory": "1M"}))
    assert "did you mean 'gpus'?" in bt("plan", bt.recipe(needs={"gpu": 1}), status=2).stderr


@pytest.mark.parametrize(
    ("cuda", "capability", "cause"),
    [
        ("11.7.0", "9.0", "needs CUDA 11.8 or newer"),
        ("13.0.1", "7.0", "needs CUDA 12.9 or older"),
        ("11.8.0", "9.0", "takes GCC 11 at most"),
    ],
)
def test_what_the_chosen_cuda_does_not_support(bt, cuda, capability, cause):
    bt.recipe("CUDA", cuda)
    path = bt.package(dependencies=[("CUDA", cuda)])
    assert cause in bt("plan", path, f"--cuda-compute-capabilities={capability}", status=2).stderr
