import shlex

from buildtool.cli.context import Context
from buildtool.cli.lookup import named_installs
from buildtool.cli.output import print_json
from buildtool.pipeline.dependencies import load_order
from buildtool.store.environment import loaded


def run(context: Context) -> int:
    modules = named_installs(context)
    environments = [each.environment for each in load_order(modules, context.layout, {}).values()]
    variables = loaded(environments, context.settings.environ)
    aliases = {name: command for each in environments for name, command in each.aliases.items()}
    if context.json:
        print_json({"modules": modules, "variables": variables, "aliases": aliases})
        return 0
    for word, values in (("export", variables), ("alias", aliases)):
        for name, value in values.items():
            print(f"{word} {name}={shlex.quote(value)};")
    return 0
