"""Two real nodes, with tasks and an actor on declared resources."""

import json
import os
import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import OPTIONS, cut_off, device, supervise, tails

HERE = Path.cwd()
_STORE_BYTES = 80 * 2**20

cut_off()
resource, described = device()
Path.home().joinpath("ray_bootstrap_config.yaml").write_text("{}")  # Without it, Ray asks which cloud it is in.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")  # The first means loopback only.
os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())
os.environ["RAY_TMPDIR"] = f"/proc/{os.getpid()}/cwd"  # The path of a socket must be short.

import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

amount = OPTIONS["devices_per_task"]
wanted = {"num_gpus": amount} if resource == "gpu" else {"resources": {resource: amount}}
cluster = Cluster()
nodes: dict[str, Any] = {}


def job() -> str:
    told = dict(
        line[2:].split("=", 1) for line in subprocess.check_output(["node-resources", "ray"], text=True).split()
    )
    common = {"object_store_memory": _STORE_BYTES, "node_ip_address": "127.0.0.1"}
    nodes["head"] = cluster.add_node(num_cpus=1, num_gpus=0, include_dashboard=False, **common)
    own = {
        "num_cpus": int(told["num-cpus"]),
        "num_gpus": int(told["num-gpus"]),
        "resources": json.loads(told.get("resources", "{}")),
    }
    nodes["worker"] = cluster.add_node(**own, **common)
    ray.init(address=cluster.address)

    def square(number: int) -> tuple[int, str]:
        return number * number, ray.get_runtime_context().get_node_id()

    class Total:
        value = 0

        def add(self, number: int) -> int:
            self.value += number
            return self.value

    squares = ray.get([ray.remote(**wanted)(square).remote(number) for number in range(6)])
    total = ray.remote(**wanted)(Total).remote()
    if (found := ray.get([total.add.remote(each) for each, _ in squares])[-1]) != 55:
        raise ValueError(f"the actor counted {found}")
    if {node for _, node in squares} != {nodes["worker"].node_id}:
        raise ValueError("a task ran on the node that lacks the resource")
    return f"they ran on the node that has {described}"


def dead() -> str:
    for name, node in list(nodes.items()):
        for kind in ("raylet", "gcs_server"):
            if any(each.process.poll() is not None for each in node.all_processes.get(kind, ())):
                return f"the {kind} of the {name} died"
    return ""


def state() -> Iterator[str]:
    def declared(resources: dict[str, float]) -> dict[str, float]:
        return {name: amount for name, amount in sorted(resources.items()) if ":" not in name and "memory" not in name}

    yield f"Wanted by each task: {wanted}"
    if not ray.is_initialized():
        yield f"Nodes that had started: {', '.join(nodes) or 'none'}"
        return
    for node in ray.nodes():
        yield f"Node {node['NodeID'][:8]}: {'alive' if node['Alive'] else 'dead'}, {declared(node['Resources'])}"
    yield f"Available: {declared(ray.available_resources())}"
    yield from (f"Job {job['JobID']}: {'ended' if job['IsDead'] else 'running'}" for job in ray._private.state.jobs())
    actors = ray._private.state.actors().values()
    yield "Actors: " + (", ".join(f"{actor['ActorClassName']} {actor['State']}" for actor in actors) or "none")


def logs() -> Iterator[str]:
    folder = HERE / "ray/session_latest/logs"
    return tails(sorted([*folder.glob("gcs_server.*"), *folder.glob("raylet*")]))


supervise(job, dead, [state, logs])
