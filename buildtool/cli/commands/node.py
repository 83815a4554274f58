from buildtool.base.frozen import as_plain
from buildtool.base.wording import size
from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json
from buildtool.node.description import describe_node
from buildtool.node.gpus import Gpu


def run(context: Context) -> int:
    node = describe_node(context.settings.environ)
    if context.json:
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
    facts = [gpu.compute_capability, size(gpu.memory_bytes), *([f"driver {gpu.driver}"] if gpu.driver else [])]
    return f"{gpu.model} ({'compute capability ' * (gpu.vendor == 'NVIDIA')}{', '.join(facts)})"
