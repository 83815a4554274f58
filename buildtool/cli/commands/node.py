from buildtool.base.frozen import as_plain
from buildtool.base.wording import size
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json
from buildtool.node.description import describe_node
from buildtool.node.gpus import Gpu
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    node = describe_node(workspace.settings.environ)
    if asked.json:
        print_json(as_plain(node))
        return 0
    gpus = [*map(_gpu, node.gpus), *filter(None, [node.gpu_error])]
    print_columns(
        [
            ("Host", node.hostname),
            ("OS", node.os),
            ("CPU", f"{node.cpu.model} ({node.cpu.microarchitecture}, {node.cpu.architecture})"),
            ("Cores", f"{node.cores} usable"),
            ("Memory", f"{size(node.memory_bytes)} usable"),
            *(("GPU", each) for each in gpus or ["none"]),
            ("InfiniBand", ", ".join(node.infiniband) or "none"),
        ]
    )
    return 0


def _gpu(gpu: Gpu) -> str:
    kind = f"compute capability {gpu.compute_capability}" if gpu.vendor == "NVIDIA" else gpu.compute_capability
    driver = f", driver {gpu.driver}" if gpu.driver else ""
    return f"{gpu.model} ({kind}, {size(gpu.memory_bytes)}{driver})"
