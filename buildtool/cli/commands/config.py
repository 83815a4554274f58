from buildtool.cli.context import Context
from buildtool.cli.known_settings import SETTINGS
from buildtool.cli.output import print_columns, print_json, say
from buildtool.secrets import Secrets


def run(context: Context) -> int:
    configuration, mask = context.configuration, Secrets(context.settings.environ).mask

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return list(map(plain, value))
        return value if value is None or isinstance(value, int) else mask(str(value))

    values = {name: plain(configuration.values[name]) for name in SETTINGS}
    values["umask"] = None if context.settings.umask is None else f"{context.settings.umask:03o}"
    if context.json:
        print_json({name: {"value": value, "from": configuration.places[name]} for name, value in values.items()})
    else:
        print_columns((name, f"({configuration.places[name]})", _text(name, value)) for name, value in values.items())
    for message in configuration.refused:
        say(message)
    return 0


def _text(name: str, value: object) -> str:
    if isinstance(value, list):
        return SETTINGS[name].separator.join(value) or ("none" if name == "origins" else "")
    return str(value).lower() if isinstance(value, bool) else str(value or "")
