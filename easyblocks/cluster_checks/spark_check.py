"""A real master and worker, and a job with a shuffle whose tasks see their resources' addresses."""

import json
import os
import secrets
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import OPTIONS, cut_off, device, supervise, tails

HERE = Path.cwd()
daemons: dict[str, subprocess.Popen[bytes]] = {}


def free_ports(count: int) -> list[int]:
    handles = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [handle.getsockname()[1] for handle in handles]
    for handle in handles:
        handle.close()
    return ports


def start(name: str, *arguments: str) -> None:
    command = ["spark-class", f"org.apache.spark.deploy.{name}.{name.title()}", "--host", "127.0.0.1"]
    with open(f"{name}.log", "wb") as log:
        daemons[name] = subprocess.Popen(
            [*command, "--properties-file", "cluster.conf", *arguments], stdout=log, stderr=log
        )


def master_state() -> Any:
    with urllib.request.urlopen(f"http://127.0.0.1:{status_port}/json/", timeout=5) as answer:
        return json.load(answer)


def job() -> str:
    from pyspark import SparkConf, SparkContext, TaskContext

    while subprocess.run(["grep", "-q", "ALIVE", "master.log"]).returncode:
        time.sleep(0.1)
    start("worker", "--webui-port", "0", "--work-dir", str(HERE / "work"), address)
    conf = SparkConf().setAll([*shared.items(), *wanted.items(), ("spark.ui.enabled", "false")])
    context = SparkContext(address, "bt test", conf=conf)

    def located(number: int) -> tuple[int, tuple[int, set[str]]]:
        return number % 3, (number, set(TaskContext.get().resources()[resource].addresses))

    pairs = context.parallelize(range(300), 4).map(located)
    sums = dict(pairs.reduceByKey(lambda one, other: (one[0] + other[0], one[1] | other[1]), 2).collect())
    if {key: total for key, (total, _) in sums.items()} != {key: sum(range(key, 300, 3)) for key in range(3)}:
        raise ValueError(f"the shuffle gave {sums}")
    if not (seen := set().union(*(addresses for _, addresses in sums.values()))):
        raise ValueError("no task saw an address")
    return f"tasks saw the addresses {', '.join(sorted(seen))} of {described}"


def state() -> Iterator[str]:
    yield "Wanted: " + ", ".join(f"{key}={value}" for key, value in wanted.items())
    now = master_state()
    for worker in now["workers"]:
        free = {name: each["addresses"] for name, each in worker["resourcesfree"].items()}
        room = f"{worker['coresfree']} cores, {worker['memoryfree']} MiB, {free}"
        yield f"Worker {worker['id']}: {worker['state']}; free: {room}"
    if not now["workers"]:
        yield "No worker has registered."
    for application in now["activeapps"] + now["completedapps"]:
        yield f"Application {application['id']}: {application['state']}, with {application['cores']} cores"
    yield f"Executors: {', '.join(path.name for path in HERE.glob('work/*/*')) or 'none'}"


cut_off()
resource, described = device()
port, status_port = free_ports(2)
address = f"spark://127.0.0.1:{port}"
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", SPARK_LOCAL_DIRS=str(HERE))
os.environ.update(
    PYSPARK_PYTHON="python", JAVA_TOOL_OPTIONS=f"-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.io.tmpdir={HERE}"
)
# Where the network is shared, other users of the node can reach these ports.
shared = {
    "spark.authenticate": "true",
    "spark.authenticate.secret": secrets.token_hex(),
    "spark.master.rest.enabled": "false",
}
shared |= {"spark.ui.killEnabled": "false"}
wanted = {f"spark.{role}.resource.{resource}.amount": str(OPTIONS["devices_per_task"]) for role in ("executor", "task")}
wanted |= {"spark.executor.cores": "1", "spark.cores.max": "1", "spark.executor.memory": "512m"}
# The install's own defaults are for a real cluster, and may ask for more than this small one has.
(HERE / "conf").mkdir()
(HERE / "conf/spark-env.sh").symlink_to(Path(os.environ["SPARK_HOME"], "conf/spark-env.sh"))
os.environ["SPARK_CONF_DIR"] = str(HERE / "conf")
Path("cluster.conf").write_text("".join(f"{key} {value}\n" for key, value in shared.items()))
start("master", "--port", str(port), "--webui-port", str(status_port))
supervise(
    job,
    lambda: next((f"the {name} died" for name, daemon in list(daemons.items()) if daemon.poll() is not None), ""),
    [state, lambda: tails([*sorted(HERE.glob("*.log")), *HERE.glob("work/*/*/stderr")])],
)
