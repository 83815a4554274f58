from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.forge.proposing import changed_files, contribution_to, named_files, report_findings
from buildtool.cli.forge.pulling import pr_number
from buildtool.cli.output import print_json, say
from buildtool.forge.git.mirror import open_mirror
from buildtool.forge.proposal import Proposer
from buildtool.forge.target import find_target


def run(context: Context) -> int:
    forge, number = context.forge, pr_number(context.arguments[0])
    named = named_files(context, context.arguments[1:])
    forge.check_token()
    target = find_target(forge)
    forge.check_token(repository=target)
    pull = forge.pull_request(target.name, number)
    if not (pull.is_open and pull.head_repository):
        raise UsageError(f"pull request {number} is closed; open a new one with bt --new-pr")
    paths = named or changed_files(context, target, pull.base_branch)
    with open_mirror(target.clone_url, forge.api.token) as mirror:
        tip = mirror.fetch(f"refs/heads/{pull.head_branch}", pull.head_repository.clone_url)
        tree = mirror.tree(mirror.fetch(f"refs/heads/{pull.base_branch}")) | mirror.tree(tip)
        contribution, _ = contribution_to(context, mirror, tree, paths, named=bool(named))
        report_findings(contribution)
        message = context.options.get("pr-commit-msg") or f"Update {', '.join(path.name for path in paths)}"
        commit = Proposer(forge, mirror, target).update(pull, tip, contribution, message)
    say(
        f"Pushed {commit[:7]} to pull request {number}."
        if commit
        else f"Pull request {number} has these files already."
    )
    if context.json:
        print_json({"number": number, "url": pull.url, "commit": commit or None})
    else:
        print(pull.url)
    return 0
