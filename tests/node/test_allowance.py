import os

import pytest
from support.sandbox import write_files

from buildtool.node.allowance import usable_cores, usable_memory


@pytest.mark.parametrize(
    "limit",
    [
        {"env": {"SLURM_CPUS_PER_TASK": "1"}},
        {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})},
    ],
)
def test_a_batch_jobs_cores_are_the_default_job_count(bt, limit):
    del bt.env["BT_PARALLEL"]
    assert bt.json("node", **limit)["cores"] == 1
    assert bt.json("config", **limit)["parallel"]["value"] == 1


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step",
            "sys/fs/cgroup/job/cpu.max": "250000 100000",
            "sys/fs/cgroup/job/step/cpu.max": "max 100000",
            "sys/fs/cgroup/job/memory.max": "4096",
        },
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/job\n2:memory:/job",
            "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us": "300000",
            "sys/fs/cgroup/cpu/job/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "4096",
        },
    ],
    ids=["v2", "v1"],
)
def test_a_cgroups_limits_bind(tmp_path, monkeypatch, files):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    write_files(tmp_path, files)
    assert (usable_cores({}, tmp_path), usable_memory({}, tmp_path)) == (3, 4096)
