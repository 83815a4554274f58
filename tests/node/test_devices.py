import pytest
from support.nvml import pretend_gpus

from buildtool.node.allowance import usable_jobs
from buildtool.node.description import describe_node

A100, H100 = ("NVIDIA A100", "8.0"), ("NVIDIA H100", "9.0")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("visible", "capabilities"),
    [
        (None, ["8.0", "9.0"]),
        ("1", ["9.0"]),
        ("1,0", ["9.0", "8.0"]),
        ("", []),
        ("0,-1,1", ["8.0"]),
        ("GPU-a2", ["9.0"]),
        ("GPU-a", []),
    ],
)
def test_nvidia_gpus_as_cuda_would_see_them(bt, visible, capabilities):
    pretend_gpus(bt, A100, H100)
    gpus = bt.json("node", env={"CUDA_VISIBLE_DEVICES": visible})["gpus"]
    assert [gpu["compute_capability"] for gpu in gpus] == capabilities
    assert all((gpu["memory_bytes"], gpu["driver"]) == (80 * 2**30, "580.1") for gpu in gpus)


def test_no_gpu_and_a_broken_driver_are_different_answers(bt):
    pretend_gpus(bt)
    assert "GPU         none" in bt("node").stdout
    pretend_gpus(bt, H100, status=18)
    assert "NVIDIA's driver does not work" in bt("node").stdout
    assert "note     gpu-driver" in bt("doctor").stdout


def test_amd_gpus_and_infiniband(tmp_path):
    nodes = "sys/class/kfd/kfd/topology/nodes"
    files = {
        f"{nodes}/0/properties": "gfx_target_version 0\n",
        f"{nodes}/1/properties": "gfx_target_version 90010\ndrm_render_minor 128\n",
        f"{nodes}/1/mem_banks/0/properties": "size_in_bytes 1024\n",
        "sys/class/drm/renderD128/device/product_name": "Instinct MI250X\n",
        "sys/class/infiniband/mlx5_0/node_type": "",
    }
    write(tmp_path, files)
    node = describe_node({"CUDA_VISIBLE_DEVICES": ""}, tmp_path)
    assert [(gpu.model, gpu.compute_capability, gpu.memory_bytes) for gpu in node.gpus] == [
        ("Instinct MI250X", "gfx90a", 1024)
    ]
    assert node.infiniband == ("mlx5_0",)
    assert not describe_node({"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "1"}, tmp_path).gpus


def test_memory_bounds_the_jobs():
    assert usable_jobs({"SLURM_MEM_PER_NODE": "900"}) == 1


def test_detected_gpus_fill_the_templates_and_declared_ones_beat_them(bt):
    pretend_gpus(bt, H100, A100, H100)
    bt.env["BT_PARALLEL"] = None
    path = bt.recipe(modextravars={"FOR": "%(cuda_sm_comma_sep)s"})
    for declared, wanted, mentions in ((None, "sm_80,sm_90", 0), ("9.0,8.0", "sm_90,sm_80", 0), ("7.5", "sm_75", 1)):
        said = bt("install", path, "--rebuild", env={"BT_CUDA_COMPUTE_CAPABILITIES": declared}).stderr
        assert (bt.json("env", "demo")["variables"]["FOR"], said.count(" says; this node")) == (wanted, mentions)
    pretend_gpus(bt)
    assert "set --cuda-compute-capabilities" in bt("plan", path, "--rebuild", status=2).stderr


def test_the_plan_lists_every_unmet_need_at_once(bt):
    pretend_gpus(bt, A100)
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


def test_doctor_says_what_to_do(bt):
    assert "problem" not in bt("doctor").stdout
    said = bt("doctor", "--use-host=Nothing", "--robot-paths=/no/where", env={"PATH": str(bt.home)}, status=2).stdout
    for part in ("PATH has no gcc", "The host has no Nothing", "/no/where is not a directory", "problem  compiler"):
        assert part in said
