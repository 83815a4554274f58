import re

from buildtool.base.errors import UsageError
from buildtool.base.wording import size
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.operations.clean import clean
from buildtool.operations.workspace import Workspace


def run(asked: Invocation, workspace: Workspace) -> int:
    days = asked.options.get("older-than")
    if days is not None and not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", days):
        raise UsageError(f"--older-than takes a number of days, such as 30, not '{days}'")
    results = []
    for each in clean(workspace, None if days is None else float(days)):
        results.append(each)
        if each.stays:
            say(f"{each.path} stays, since {each.stays}")
        elif not asked.json:
            print(f"removed {each.path} ({size(each.size)})")
    freed = sum(each.size for each in results)
    if asked.json:
        kept = [{"path": each.path, "reason": each.stays} for each in results if each.stays]
        print_json({"removed": [each.path for each in results if not each.stays], "bytes": freed, "kept": kept})
    else:
        say(f"{size(freed)} freed" if results else "there is nothing to clean")
    return 0
