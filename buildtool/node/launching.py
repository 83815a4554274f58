"""`node-resources`: tell Spark or Ray what the node that it starts on has.

An install keeps a copy of this file and of those that it imports, so that it needs no bt to run.
"""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from buildtool.node.resources import STANDARD, amounts, detected, read_declared

_USAGE = "usage: node-resources show | ray | spark-env | yarn | discover NAME"
_FOR_THE_SYSTEM = 2**30
"""The memory left to the OS when none is declared, as Spark's worker does by default."""


def main(home: Path) -> int:
    try:
        overrides = read_declared(os.environ.get("BT_RESOURCES", "").split(","))
    except ValueError as error:
        sys.stderr.write(f"BT_RESOURCES: {error}\n")
        return 2
    declared = amounts(json.loads((home / "declared.json").read_text()) | overrides)
    resources = detected(os.environ) | declared
    spare = resources["memory"] if "memory" in declared else max(resources["memory"] - _FOR_THE_SYSTEM, _FOR_THE_SYSTEM)
    match sys.argv[1:]:
        case ["show"] | []:
            text = json.dumps(resources)
        case ["ray"]:
            text = _ray(resources, declared)
        case ["spark-env"]:
            text = _spark_worker(resources, spare, home / "discover")
        case ["yarn"]:
            text = _yarn(resources, spare, home / "discover")
        case ["discover", name]:
            text = json.dumps({"name": name, "addresses": _addresses(name, _devices(resources).get(name, 0))})
        case _:
            sys.stderr.write(f"{_USAGE}\n")
            return 2
    sys.stdout.write(f"{text}\n")
    return 0


def _custom(resources: Mapping[str, int]) -> dict[str, int]:
    return {name: amount for name, amount in resources.items() if name not in STANDARD and amount}


def _devices(resources: Mapping[str, int]) -> dict[str, int]:
    """The amounts of GPUs and custom resources, under Spark's names for them."""
    return ({"gpu": resources["gpus"]} if resources["gpus"] else {}) | _custom(resources)


def _addresses(name: str, amount: int) -> list[str]:
    visible = [each for each in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if each and name == "gpu"]
    return visible[:amount] if len(visible) >= amount else [str(number) for number in range(amount)]


def _ray(resources: Mapping[str, int], declared: Mapping[str, int]) -> str:
    """The arguments for `ray start`, one a line.

    Memory is passed only if it is declared, since Ray itself divides what it finds between tasks and its object store.
    """
    arguments = [f"--num-cpus={resources['cpus']}", f"--num-gpus={resources['gpus']}"]
    if "memory" in declared:
        arguments.append(f"--memory={declared['memory']}")
    if custom := _custom(resources):
        arguments.append("--resources=" + json.dumps(custom, separators=(",", ":")))
    return "\n".join(arguments)


def _spark_worker(resources: Mapping[str, int], memory: int, scripts: Path) -> str:
    """Shell code that sets the SPARK_WORKER_* variables, keeping the values that the user has set."""
    options = " ".join(
        f"-Dspark.worker.resource.{name}.amount={amount} "
        f"-Dspark.worker.resource.{name}.discoveryScript={_script(scripts, name)}"
        for name, amount in _devices(resources).items()
    )
    return (
        f'export SPARK_WORKER_CORES="${{SPARK_WORKER_CORES:-{resources["cpus"]}}}"\n'
        f'export SPARK_WORKER_MEMORY="${{SPARK_WORKER_MEMORY:-{memory // 2**20}m}}"\n'
        f'export SPARK_WORKER_OPTS={shlex.quote(options)}" ${{SPARK_WORKER_OPTS:-}}"'
    )


def _yarn(resources: Mapping[str, int], memory: int, scripts: Path) -> str:
    """Spark properties for one executor on each node like this one. YARN adds a tenth to an executor's memory."""
    properties = {"spark.executor.cores": resources["cpus"], "spark.executor.memory": f"{memory * 10 // 11 // 2**20}m"}
    for name, amount in _devices(resources).items():
        properties[f"spark.executor.resource.{name}.amount"] = amount
        properties[f"spark.executor.resource.{name}.discoveryScript"] = _script(scripts, name)
        if name not in ("gpu", "fpga"):  # Spark asks YARN for those two itself.
            properties[f"spark.yarn.executor.resource.{name}.amount"] = amount
    return "\n".join(f"{key} {value}" for key, value in properties.items())


def _script(scripts: Path, name: str) -> str:
    """The path of a resource's discovery script. Spark passes no arguments, so each resource has its own."""
    if not (scripts / name).exists():
        sys.exit(f"node-resources: this install has no discovery script for {name}; declare it, and rebuild")
    return str(scripts / name)
