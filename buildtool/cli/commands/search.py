import os
import re

from buildtool.base.errors import UsageError
from buildtool.cli.context import Context
from buildtool.cli.output import print_json, say
from buildtool.recipes.search_path import search


def run(context: Context) -> int:
    text = context.arguments[0]
    try:
        # Names such as libxml++ are meant as they are written.
        pattern = re.compile(re.sub(r"(?<=\w)\+\+", r"\\+\\+", text), re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"'{text}' is not a regular expression: {error}") from None
    paths = search(pattern, context.settings.robot_paths, context.cache)
    if context.json:
        print_json({"recipes": [{"file": os.path.basename(path), "path": path} for path in paths]})
    elif paths:
        print("\n".join(paths))
    else:
        similar = context.catalog.similar(text)
        say(f"no recipe matches '{text}'" + (f"; near matches: {', '.join(similar)}" if similar else ""))
    return 0
