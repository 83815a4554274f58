import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from buildtool.build.api import COUNT, DICTIONARY, Build, EasyBlock, Parameter, Recipe, record, resource_mistakes

_SCRIPTS = Path(__file__).with_name("cluster_checks")
_SECONDS = 120
_TO_TEAR_DOWN = 45


class Cluster(EasyBlock):
    """What Spark and Ray share: resources that are worked out where they run, and a test on a real cluster."""

    parameters: ClassVar = {
        "resources": Parameter(DICTIONARY, {}, "`cpus`, `memory`, `gpus` and custom ones, over what is detected."),
        "cluster_test": Parameter(
            record({"seconds": COUNT, "devices_per_task": COUNT}),
            {},
            "The time limit of `bt test`, and how many GPUs or stand-ins each of its tasks asks for.",
            affects_install=False,
        ),
    }
    interpreter = "Python"
    prebuilt = True
    uses_resources = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        yield from super().problems(recipe)
        yield from (("resources", message, name) for name, message in resource_mistakes(recipe["resources"]))

    def try_cluster(self, build: Build, name: str, script: str) -> None:
        options = {"seconds": _SECONDS, "devices_per_task": 1, **build["cluster_test"]}
        command = f"python -B {shlex.quote(str(_SCRIPTS / script))} {shlex.quote(json.dumps(options))}"
        build.trial(name, command, seconds=options["seconds"] + _TO_TEAR_DOWN, figure="^passed: (.+)", on_request=True)
