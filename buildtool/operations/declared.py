"""Notices for the declared job slots, CPU target and GPUs that differ from what is detected on this node."""

from collections.abc import Iterator

from buildtool.node.allowance import usable_jobs
from buildtool.node.gpus import find_gpus
from buildtool.plan.plan import Plan
from buildtool.settings.values import Settings
from buildtool.toolchains.cpu_target import cpu_target
from buildtool.toolchains.table import BUILDABLE_TOOLCHAINS


def declared_otherwise(settings: Settings, plan: Plan) -> Iterator[str]:
    given_by = settings.given_by
    building = [each for each in plan.packages.values() if each.action == "build" and each.recipe]
    if building and given_by["parallel"] != "default" and settings.parallel != (jobs := usable_jobs(settings.environ)):
        yield f"Job slots: {settings.parallel}, as {given_by['parallel']} says; this node has room for {jobs}."
    compiled = any(each.recipe and each.recipe.toolchain.name in BUILDABLE_TOOLCHAINS for each in building)
    if compiled and settings.optarch:
        target, own = cpu_target(settings.optarch), cpu_target("-march=native")
        if target != own:
            yield f"CPU target: {target}, as {given_by['optarch']} says; this node's is {own}."
    if declared := {each.capabilities for each in building if each.capabilities}:
        there = set(find_gpus(settings.environ).capabilities)
        if other := sorted(each for each in declared if there and {one.rstrip("af") for one in each} != there):
            who = given_by["cuda-compute-capabilities"] if settings.cuda_compute_capabilities else "the recipe"
            yield f"Compute capabilities: {','.join(other[0])}, as {who} says; this node has {','.join(sorted(there))}."
