from buildtool.base.redaction import Secrets
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_columns, print_json, say
from buildtool.operations.workspace import Workspace
from buildtool.settings.values import SETTINGS


def run(asked: Invocation, workspace: Workspace) -> int:
    settings = workspace.settings

    def public(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(public, value))
        if value is None or isinstance(value, int):
            return value
        text = str(value)  # Only an address can hold a secret. Names and choices stay as they are.
        return Secrets(settings.environ, [text]).mask(text) if "://" in text else text

    shown = settings.replace(**{name.replace("-", "_"): public(settings.value(name)) for name in SETTINGS})
    if asked.json:
        values = {name: shown.value(name) for name in SETTINGS} | {"umask": shown.text("umask") or None}
        print_json({name: {"value": value, "from": settings.given_by[name]} for name, value in values.items()})
    else:
        print_columns((name, f"({settings.given_by[name]})", shown.text(name)) for name in SETTINGS)
    for message in settings.refused:
        say(message)
    return 0
