import pytest
from support.nvml import pretend_gpus
from support.sandbox import write_files

from buildtool.node.allowance import usable_jobs
from buildtool.node.description import describe_node

A100, H100 = ("NVIDIA A100", "8.0"), ("NVIDIA H100", "9.0")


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
    write_files(tmp_path, files)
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


@pytest.mark.parametrize(("visible", "count"), [(None, 3), ("MIG-b101-0,MIG-b103-0", 2), ("MIG-b102-0", 1)])
def test_each_mig_slice_counts_as_a_gpu_with_its_own_memory(bt, visible, count):
    pretend_gpus(bt, ("NVIDIA A100", "8.0"), slices=3)
    gpus = bt.json("node", env={"CUDA_VISIBLE_DEVICES": visible})["gpus"]
    assert [(gpu["compute_capability"], gpu["memory_bytes"]) for gpu in gpus] == [("8.0", 10 << 30)] * count
