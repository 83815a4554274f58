from buildtool.cli.context import Context
from buildtool.cli.forge.reporting import Reporting
from buildtool.cli.slurm.following import follow, read_batch
from buildtool.cli.table import REPORTING


def run(context: Context) -> int:
    folder, batch = read_batch(context)
    reporting = Reporting(context, tested=batch.submitted.pull_request) if context.options.keys() & REPORTING else None
    return follow(context, folder, batch, reporting)
