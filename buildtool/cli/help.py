"""The text of `--help`, from the tables of commands, options and settings."""

from buildtool.cli.known_settings import SETTINGS
from buildtool.cli.output import columns
from buildtool.cli.table import COMMANDS, OPTIONS

_RECIPE = "RECIPE is a path, or a name such as ucx, ucx-1.x.eb or UCX/1.18.1."


def help_text(name: str) -> str:
    if not name:
        commands = columns(((f"{each} {command.arguments}", command.help) for each, command in COMMANDS.items()), "  ")
        return (
            "usage: bt COMMAND [ARGUMENTS] [OPTIONS]\n\nBuild and install software from EasyBuild recipes.\n\n"
            f"Commands:\n{commands}\n\n{_RECIPE}\n"
            "EasyBuild's spellings work too: bt RECIPE -r, -D, -M, -S, --fetch. 'bt COMMAND --help' tells more.\n\n"
            f"Settings (each is also a BT_* variable and a key in ~/.config/buildtool/config.yaml):\n{_settings()}"
        )
    command = COMMANDS[name]
    options = columns(
        (
            (", ".join((f"--{each} {OPTIONS[each].metavar}".strip(), *OPTIONS[each].aliases)), OPTIONS[each].help)
            for each in (*command.options, "json")
        ),
        "  ",
    )
    parts = [
        f"usage: bt {name} {command.arguments}".rstrip() + " [OPTIONS]",
        command.help + (f"\n{_RECIPE}" if "RECIPE" in command.arguments else ""),
        *([f"EasyBuild's spelling: {', '.join(command.spellings)}"] if command.spellings else []),
        f"Options:\n{options}",
        "'bt --help' lists the settings.",
    ]
    return "\n\n".join(parts)


def _settings() -> str:
    rows = (
        (f"--{name} {each.metavar}" if each.metavar else f"--[disable-]{name}", each.help)
        for name, each in SETTINGS.items()
    )
    return columns(rows, "  ")
