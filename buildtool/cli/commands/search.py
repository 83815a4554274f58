import os
import re

from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json, say
from buildtool.operations.workspace import Workspace
from buildtool.recipes.search import search


def run(asked: Invocation, workspace: Workspace) -> int:
    text = asked.arguments[0]
    try:
        # Names such as libxml++ are meant as they are written.
        pattern = re.compile(re.sub(r"(?<=\w)\+\+", r"\\+\\+", text), re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"'{text}' is not a regular expression: {error}") from None
    paths = search(pattern, workspace.settings.robot_paths, workspace.cache)
    if asked.json:
        print_json({"recipes": [{"file": os.path.basename(path), "path": path} for path in paths]})
    elif paths:
        print("\n".join(paths))
    else:
        similar = workspace.catalog.similar(text)
        say(f"no recipe matches '{text}'" + (f"; near matches: {', '.join(similar)}" if similar else ""))
    return 0
