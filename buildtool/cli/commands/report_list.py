from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json, say
from buildtool.reports.record import Record


def run(context: Context) -> int:
    runs = []
    for path in sorted(context.settings.runs.glob("*.json")):
        try:
            record = Record.read(path)
        except UsageError as error:
            say(str(error))
            continue
        runs.append(
            {
                "id": record.id,
                "hostname": record.node.hostname,
                "goal": record.goal,
                "result": "failed" if record.status else "succeeded",
                "pull_request": f"PR {record.pull_request.number}" if record.pull_request else "",
                "modules": " ".join(entry.outcome.module for entry in record.entries if entry.named),
            }
        )
    if context.json:
        print_json({"runs": runs})
    else:
        print_columns(list(each.values()) for each in runs)
    return 0
