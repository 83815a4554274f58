import contextlib

from buildtool.base.errors import Error
from buildtool.cli.context import Context
from buildtool.cli.forge.reporting import Reporting, read_run
from buildtool.cli.output import print_json, say


def run(context: Context) -> int:
    record = read_run(context)
    reporting = Reporting(context, tested=record.pull_request)
    if "dump-test-report" in context.options:
        reporting.dump(record)
        return 0
    posting, comment = reporting.posting(record), None
    if posting.destination:
        user = context.settings.github_user or "USER"
        with contextlib.suppress(Error):
            user = context.forge.login
        comment = posting.comment(user, "REPORT_URL")
    if context.json:
        print_json({"comment": comment, "filename": posting.filename, "report": posting.text})
        return 0
    if posting.destination:
        say("The comment on pull request {1} of {0}:\n".format(*posting.destination))
        print(comment, end="\n\n", flush=True)
    say(f"The report, {posting.filename}:\n")
    print(posting.text, end="")
    return 0
