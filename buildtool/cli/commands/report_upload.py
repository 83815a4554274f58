from buildtool.cli.context import Context
from buildtool.cli.forge.reporting import Reporting, read_run
from buildtool.cli.output import print_json


def run(context: Context) -> int:
    record = read_run(context)
    reporting = Reporting(context, upload=True, tested=record.pull_request)
    reporting.dump(record)
    sent = reporting.upload(record)
    if context.json:
        print_json(sent)
    return 0
