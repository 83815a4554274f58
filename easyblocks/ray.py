from collections.abc import Mapping
from typing import Any

from buildtool.build.api import Build
from easyblocks.cluster import Cluster
from easyblocks.pythonwheels import PythonWheels

_START = """#!/bin/bash
# `ray start`, told what this node has. Options that you give come last, and win.
arguments=$({prefix}/bin/node-resources ray) || exit
mapfile -t arguments <<< "$arguments"
exec {prefix}/bin/ray start "${{arguments[@]}}" "$@"
"""


class EB_Ray(Cluster, PythonWheels):
    """Ray from its wheels."""

    def install(self, build: Build) -> None:
        super().install(build)
        build.install_node_tool(build["resources"])
        (start := build.prefix / "bin" / "ray-start").write_text(_START.format(prefix=build.prefix))
        start.chmod(0o755)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/ray", "bin/ray-start", "bin/node-resources"]}

    def check(self, build: Build) -> None:
        super().check(build)
        build.run("node-resources ray")
        self.try_cluster(build, "two nodes run tasks and an actor", "ray_check.py")
