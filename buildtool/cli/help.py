"""The text of `--help`, from the tables of commands, options and settings."""

from buildtool.cli.command_table import COMMANDS, OPTIONS
from buildtool.cli.output import columns

_RECIPE = "RECIPE is a path, or a name such as ucx, ucx-1.x.eb or UCX/1.18.1."


def overview() -> str:
    commands = columns(((f"{name} {each.arguments}", each.help) for name, each in COMMANDS.items()), "  ")
    return (
        f"usage: bt COMMAND [ARGUMENTS] [OPTIONS]\n\n{commands}\n\n{_RECIPE}\n"
        "EasyBuild's spellings work too: bt RECIPE -r, -D, -M, -S, --fetch, --new-pr.\n"
        "More: bt help COMMAND, bt help settings\n"
        f"Example: bt install {COMMANDS['install'].example}"
    )


def of_command(name: str) -> str:
    command = COMMANDS[name]
    options = (
        (", ".join((f"--{each} {OPTIONS[each].metavar}".strip(), *OPTIONS[each].aliases)), OPTIONS[each].help)
        for each in (*command.options, "json")
    )
    lines = [f"usage: bt {name} {command.arguments}".rstrip() + " [OPTIONS]\n", command.help]
    if "RECIPE" in command.arguments:
        lines.append(_RECIPE)
    if command.spellings:
        lines.append(f"EasyBuild's spelling: {', '.join(command.spellings)}")
    lines += [f"\n{columns(options, '  ')}\n", "Settings are options too: bt help settings"]
    return "\n".join([*lines, f"Example: bt {name} {command.example}".rstrip()])


def of_settings() -> str:
    from buildtool.settings.values import SETTINGS

    rows = (
        (f"--{name} {each.metavar}" if each.metavar else f"--[disable-]{name}", each.help)
        for name, each in SETTINGS.items()
    )
    return f"Each is also a BT_* variable and a key in ~/.config/buildtool/config.yaml.\n\n{columns(rows, '  ')}"
