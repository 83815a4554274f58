from buildtool.cli.context import Context
from buildtool.cli.forge.proposing import base_of, changed_files, contribution_to, named_files
from buildtool.cli.output import print_json, say
from buildtool.forge.comparison import differences
from buildtool.forge.contribution import gather
from buildtool.forge.git.mirror import open_mirror
from buildtool.forge.target import find_target, recipes_folder, target_name
from buildtool.reports.logscan import printable


def run(context: Context) -> int:
    named = named_files(context, context.arguments)
    target = find_target(context.forge) if target_name(context.settings) else None
    paths = named or changed_files(
        context, target, context.settings.pr_target_branch or (target.default_branch if target else "")
    )
    if target:
        with open_mirror(target.clone_url, context.forge.api.token) as mirror:
            tree = mirror.tree(base_of(context, mirror, target)[1])
            contribution, theirs = contribution_to(context, mirror, tree, paths, named=bool(named))
        compared = list(differences(contribution, [theirs]))
    else:
        say("No target repository is set, so the comparison is with the recipes on the search path.")
        contribution = gather(paths, context.catalog, recipes_folder([]), None)
        compared = list(differences(contribution, context.catalog.locations))
    for finding in contribution.findings:
        say(f"{'error' if finding.blocks else 'warning'}: {finding.message}")
    title = context.options.get("pr-title") or contribution.title
    body = contribution.body(context.options.get("pr-descr", ""))
    if context.json:
        files = [{"path": path, "nearest": nearest and nearest.name, "diff": diff} for path, nearest, diff in compared]
        print_json({"title": title, "body": body, "files": files})
        return 0
    print(f"{title}\n\n{body}")
    for path, nearest, diff in compared:
        beside = f"beside {nearest.name}" if nearest else "like none that exists"
        print(printable(f"\n{path}, {beside}:\n{diff or 'no difference'}"))
    return 0
