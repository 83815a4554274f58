from buildtool.cli.context import Context
from buildtool.cli.forge.proposing import base_of, changed_files, contribution_to, named_files, report_findings
from buildtool.cli.output import print_json, say
from buildtool.forge.git.mirror import open_mirror
from buildtool.forge.proposal import Proposer
from buildtool.forge.target import find_target


def run(context: Context) -> int:
    forge, options = context.forge, context.options
    named = named_files(context, context.arguments)
    forge.check_token()
    target = find_target(forge)
    forge.check_token(repository=target)
    paths = named or changed_files(context, target, context.settings.pr_target_branch or target.default_branch)
    with open_mirror(target.clone_url, forge.api.token) as mirror:
        branch, base = base_of(context, mirror, target)
        contribution, _ = contribution_to(context, mirror, mirror.tree(base), paths, named=bool(named))
        report_findings(contribution)
        title = options.get("pr-title") or contribution.title
        pull, is_new = Proposer(forge, mirror, target).open(
            contribution,
            branch,
            base,
            title=title,
            body=contribution.body(options.get("pr-descr", "")),
            message=options.get("pr-commit-msg") or title,
            branch=options.get("pr-branch-name", ""),
        )
    say(
        "\n  ".join(
            [f"{'Opened' if is_new else 'Open already:'} pull request {pull.number}: {title}", *contribution.files]
        )
    )
    if context.json:
        print_json(
            {"number": pull.number, "url": pull.url, "title": title, "files": list(contribution.files), "new": is_new}
        )
    else:
        print(pull.url)
    return 0
