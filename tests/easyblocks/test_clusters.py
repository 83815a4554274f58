"""The shipped Spark and Ray, as real clusters."""

import json
import os
import signal
import time

import pytest
from support.nvml import pretend_gpus
from support.processes import descendants, listening
from support.sandbox import ROOT, WITHOUT_ROOT, Sandbox, is_alive, wait_for

from easyblocks.spark_rules import mistakes

pytestmark = pytest.mark.xdist_group("clusters")
LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}
GPU = {"spark.executor.resource.gpu.amount": "1", "spark.executor.resource.gpu.discoveryScript": "SCRIPT"}
PROPERTIES = [
    *(
        {f"spark.yarn.{role}.resource.{name}.amount": "1"}
        for role in ("am", "driver", "executor")
        for name in (
            "memory",
            "mb",
            "memory-mb",
            "cores",
            "vcores",
            "cpu-vcores",
            "yarn.io/gpu",
            "yarn.io/fpga",
            "acme",
        )
    ),
    *({**GPU, "spark.task.resource.gpu.amount": amount} for amount in ("1", "2", "0.25", "0.5", "0.7", "1.5", "one")),
    *({"spark.executor.memory": amount} for amount in ("4g", "4096", "4GB", "4.5g", "4Gi", "lots")),
    *({"spark.task.cpus": cpus, "spark.executor.cores": "2"} for cpus in ("2", "3")),
    {"spark.task.resource.gpu.amount": "1"},
    {"spark.executor.resource.gpu.amount": "1"},
]
ASK_SPARK = """
import json, sys
from py4j.protocol import Py4JJavaError
from pyspark.java_gateway import launch_gateway
jvm = launch_gateway().jvm
spark = jvm.org.apache.spark
profiles = getattr(getattr(spark.resource, "ResourceProfile$"), "MODULE$")
def accepts(properties):
    conf = spark.SparkConf(False).setMaster("yarn")
    for key, value in properties.items():
        conf.set(key, value)
    try:
        spark.deploy.yarn.ResourceRequestHelper.validateResources(conf)
        profiles.clearDefaultProfile()
        profiles.getOrCreateDefaultProfile(conf).limitingResource(conf)
        spark.resource.ResourceUtils.getOrDiscoverAllResources(conf, "spark.executor", jvm.scala.Option.empty())
    except Py4JJavaError:
        return False
    return True
print(json.dumps([accepts(each) for each in json.load(open("cases.json"))]))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    bt = Sandbox(tmp_path_factory.mktemp("clusters"))
    bt.reach_registries()
    bt.env["BT_SANDBOX_ALLOW"] = None
    bt("fetch", "spark", "ray", "--origins=pip,conda")
    pretend_gpus(bt)
    bt.said = bt("install", "spark", "ray", "--resources=fpga=2,gpus=0", through=["unshare", "-cn"]).stderr
    yield bt
    bt.close()


def variant(site, name, text):
    original = next(ROOT.glob(f"easyconfigs/*/{name}/*.eb"))
    (site.top / original.name).write_text(f"{original.read_text()}\n{text}\n")
    return site.top / original.name


def running(process, mark):
    def found():
        assert process.poll() is None, process.communicate()
        return [pid for pid, command in descendants(process.pid).items() if mark in command]

    return wait_for(found)


@pytest.mark.parametrize("name", ["spark", "ray"])
def test_a_real_cluster_runs_its_job_and_shows_nothing_more(site, name):
    done = site("test", name, "--dump-test-report=r.md", through=WITHOUT_ROOT)
    report = (site.cwd / "r.md").read_text()
    assert "a declared stand-in resource" in report
    assert "Wanted" not in done.stdout + done.stderr + report


@pytest.mark.parametrize(
    ("name", "shown"),
    [("Spark", "ALIVE; free: 2 cores"), ("Ray", "Available: {'CPU': 3.0, 'fpga': 2.0, 'standin': 2.0}")],
)
def test_a_job_that_can_never_be_scheduled_shows_what_was_wanted_and_what_was_there(site, name, shown):
    path = variant(site, name, "cluster_test = {'seconds': 25, 'devices_per_task': 9}")
    done = site("test", path, "--dump-test-report=r.md", status=1)
    for text in (done.stderr, (site.cwd / "r.md").read_text()):
        for part in ("did not end within 25 s", "Wanted", shown, "End of "):
            assert part in text


@pytest.mark.parametrize(
    ("name", "worker", "cause"),
    [("Spark", "worker.Worker", "the worker died"), ("Ray", "standin,2", "the raylet of the worker died")],
)
def test_a_worker_that_dies(site, name, worker, cause):
    process = site.start("test", variant(site, name, "cluster_test = {'devices_per_task': 9}"))
    victim = running(process, worker)[0]
    time.sleep(5)  # For it to have joined. The job cannot end meanwhile.
    os.kill(victim, signal.SIGKILL)
    said = process.communicate(timeout=100)[1]
    assert (process.returncode, cause in said, "End of " in said) == (1, True, True), said


@pytest.mark.parametrize(("name", "sign"), [("spark", "CoarseGrainedExecutorBackend"), ("ray", "standin,2")])
def test_it_listens_on_loopback_and_leaves_nothing_when_killed_and_another_alone(site, name, sign):
    other, process = site.start("test", name), site.start("test", name)
    addresses = listening(running(process, sign)[0])
    started = descendants(process.pid)
    process.kill()
    assert addresses
    assert addresses <= LOOPBACK
    wait_for(lambda: not any(map(is_alive, started)), 20)
    assert other.wait() == 0


def test_resources_are_worked_out_where_the_software_runs(site):
    assert " this node has" not in site.said
    pretend_gpus(site, ("NVIDIA H100", "9.0"), ("NVIDIA H100", "9.0"), ("NVIDIA H100", "9.0"))
    try:
        start = "export CUDA_VISIBLE_DEVICES=2,0 BT_RESOURCES=gpus=2,cpus=5,memory=8G;"
        ray = site.shell(f"{start} module load Ray; node-resources ray").split()
        worker = site.shell(
            f"{start} module load Spark; . $SPARK_HOME/conf/spark-env.sh; echo $SPARK_WORKER_MEMORY $SPARK_WORKER_OPTS"
        )
        found = site.shell(f"{start} {worker.split()[2].partition('=')[2]}")
        yarn = site.shell(f"{start} module load Spark; node-resources yarn")
    finally:
        pretend_gpus(site)
    assert ray == ["--num-cpus=5", "--num-gpus=2", f"--memory={8 * 2**30}", '--resources={"fpga":2}']
    assert worker.split()[:2] == ["8192m", "-Dspark.worker.resource.gpu.amount=2"]
    assert json.loads(found) == {"name": "gpu", "addresses": ["2", "0"]}
    properties = dict(line.split() for line in yarn.splitlines())
    assert (properties["spark.executor.resource.fpga.amount"], list(mistakes(properties))) == ("2", [])


def test_the_validators_verdicts_are_sparks(site):
    script = str(site.software("Spark/4.3.0/libexec/node-resources/discover/gpu"))
    (site.cwd / "cases.json").write_text(json.dumps(PROPERTIES).replace("SCRIPT", script))
    (site.cwd / "ask.py").write_text(ASK_SPARK)
    theirs = json.loads(
        site.shell("module load Spark; SPARK_LOCAL_IP=127.0.0.1 BT_RESOURCES=gpus=1 python ask.py").splitlines()[-1]
    )
    differing = [each for each in zip(PROPERTIES, theirs, strict=True) if each[1] == any(mistakes(each[0]))]
    assert not differing, "\n".join(map(str, differing))


@pytest.mark.parametrize(("name", "accepted"), [("CPU", False), ("GPU", False), ("memory", False), ("fpga", True)])
def test_the_validators_verdicts_are_rays(site, name, accepted):
    ask = (
        f"import ray; ray.remote(resources={{'{name}': 1}})(lambda: 0); from ray._private.parameter import RayParams; "
    )
    ask += f"RayParams(resources={{'{name}': 1}}); "
    ask += "from ray._private.resource_and_label_spec import ResourceAndLabelSpec as S; "
    ask += f"S(resources={{'{name}': 1}}).resolve(False, '127.0.0.1')"
    assert site.shell(f'module load Ray; unshare -cn python -c "{ask}" >&2; echo $?') == ("0\n" if accepted else "1\n")
    site("plan", variant(site, "Ray", f"resources = {{'{name}': 1}}"), "--rebuild", status=0 if accepted else 2)


def test_the_plan_lists_every_mistake_with_the_right_key(site):
    text = """resources = {'GPU': 1, 'memory': '32', 'fpga': 1.5}
spark_conf = {
    'spark.yarn.executor.resource.vcores.amount': 2,
    'spark.executor.resource.gpu.amount': 1,
    'spark.task.resource.gpu.amount': 2,
    'spark.driver.resource.tpu.amount': 1,
}"""
    said = site("plan", variant(site, "Spark", text), status=2).stderr
    for part in (
        "the key is 'gpus'",
        "as in '32G'",
        "not 1.5",
        "the key is spark.executor.cores",
        "a task wants 2",
        "no discovery script",
        "6 problems",
    ):
        assert part in said
