from buildtool.cli.command_table import REPORTING
from buildtool.cli.context import Context
from buildtool.cli.forge.reporting import Reporting
from buildtool.cli.slurm.following import follow, read_batch


def run(context: Context) -> int:
    folder, batch = read_batch(context)
    reporting = Reporting(context, tested=batch.submitted.pull_request) if context.options.keys() & REPORTING else None
    return follow(context, folder, batch, reporting)
