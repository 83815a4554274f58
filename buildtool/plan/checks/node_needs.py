"""What a recipe, or one of its checks, needs of the node."""

from collections.abc import Iterator, Mapping
from typing import Any

from buildtool.base.wording import counted
from buildtool.node.description import Node, cpu_features
from buildtool.node.quantities import bytes_of
from buildtool.recipes.versions import version_key


def unmet(needs: Mapping[str, Any], node: Node) -> Iterator[tuple[str, str]]:
    """Yield each key of `needs` that the node does not meet, with a message."""
    least = needs.get("compute_capability")
    gpus = [gpu for gpu in node.gpus if gpu.vendor == "NVIDIA"] if least else node.gpus
    if len(gpus) < (wanted := needs.get("gpus", 1 if least else 0)):
        broken = f" ({node.gpu_error})" if node.gpu_error else ""
        yield "gpus", f"it needs {counted(wanted, 'GPU')}, and this node has {len(gpus) or 'none'}{broken}"
    elif least and sum(version_key(gpu.compute_capability) >= version_key(least) for gpu in gpus) < wanted:
        there = ", ".join(gpu.compute_capability for gpu in gpus)
        yield "compute_capability", f"it needs compute capability {least}, and this node has {there}"
    if "memory" in needs and node.memory_bytes < bytes_of(needs["memory"]):
        yield "memory", f"it needs {needs['memory']} of memory, and {node.memory_bytes / 2**30:.1f} GiB can be used"
    if lacking := sorted(set(needs.get("cpu_features", ())) - cpu_features()):
        yield "cpu_features", f"it needs a CPU with {', '.join(lacking)}, which this {node.cpu.microarchitecture} lacks"
    if node.cpu.architecture not in needs.get("architectures", [node.cpu.architecture]):
        yield (
            "architectures",
            f"it needs {' or '.join(needs['architectures'])}, and this node is {node.cpu.architecture}",
        )
    if needs.get("infiniband") and not node.infiniband:
        yield "infiniband", "it needs InfiniBand, and this node has none"
