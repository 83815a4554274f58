from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.cli.requests import reporting_for
from buildtool.operations.records import read_record
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    record = read_record(workspace, "".join(asked.arguments))
    reporting = reporting_for(asked, workspace, record.pull_request)
    if "dump-test-report" in asked.options:
        reporting.dump(record)
        return 0
    posting = reporting.posting(record)
    comment = reporting.comment_preview(posting)
    if asked.json:
        print_json({"comment": comment, "filename": posting.filename, "report": posting.text})
        return 0
    if posting.destination:
        say("The comment on pull request {1} of {0}:\n".format(*posting.destination))
        print(comment, end="\n\n", flush=True)
    say(f"The report, {posting.filename}:\n")
    print(posting.text, end="")
    return 0
