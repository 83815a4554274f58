from buildtool.base.redaction import Secrets
from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json, say
from buildtool.settings.declarations import SETTINGS, as_text


def run(context: Context) -> int:
    configuration = context.configuration

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return list(map(plain, value))
        if value is None or isinstance(value, int):
            return value
        text = str(value)  # Only an address can hold a secret. Names and choices stay as they are.
        return Secrets(context.settings.environ, [text]).mask(text) if "://" in text else text

    values = {name: plain(configuration.values[name]) for name in SETTINGS}
    values["umask"] = as_text("umask", context.settings.umask) or None
    if context.json:
        print_json({name: {"value": value, "from": configuration.places[name]} for name, value in values.items()})
    else:
        print_columns((name, f"({configuration.places[name]})", as_text(name, value)) for name, value in values.items())
    for message in configuration.refused:
        say(message)
    return 0
