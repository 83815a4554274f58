from collections.abc import Iterable, Sequence
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation, parse
from buildtool.cli.command_table import COMMANDS, OPTIONS, Command
from buildtool.operations.workspace import Workspace
from buildtool.settings.reading import read_settings
from buildtool.settings.values import SETTINGS
from buildtool.store.installs import list_modules


def run(asked: Invocation, workspace: Workspace) -> int:
    shell, *words = asked.arguments
    if shell not in ("bash", "zsh"):
        raise UsageError(f"there is no completion for '{shell}'; choose bash or zsh")
    if not words:
        print((Path(__file__).parents[1] / "shells" / f"bt.{shell}").read_text(), end="")
        return 0
    *before, start = words
    for word in sorted(
        {each for each in _possible(workspace, before, start) if each.lower().startswith(start.lower())}
    ):
        print(word)
    return 0


def _possible(workspace: Workspace, before: Sequence[str], start: str) -> Iterable[str]:
    """The candidates for the word that is being typed. If there are none, the shell offers files."""
    try:
        typed = parse(["--help", *before])  # With --help, an incomplete command line parses.
    except UsageError:  # Such as an option that waits for its value.
        return ()
    command = COMMANDS.get(typed.command)
    if start.startswith("-"):
        spellings = () if command else (word for each in COMMANDS.values() for word in each.spellings)
        options = (*(command or COMMANDS["install"]).options, "json", "help", *SETTINGS)
        return (*(f"--{each}" for each in options), *spellings, *OPTIONS["help"].aliases)
    so_far = [*typed.command.split(), *typed.arguments]
    found = [words[len(so_far)] for words in map(str.split, COMMANDS) if so_far in ([], words[:-1])]
    workspace = workspace.replace(settings=read_settings(typed.settings, workspace.settings.environ))
    if command and "PACKAGE" in command.arguments:
        name = start.lower().partition("/")[0]
        found += list_modules(workspace.layout.software, lambda each: each.lower().startswith(name))
    elif _takes_a_recipe(command, found, start):
        found += workspace.catalog.completions(start)
    return found


def _takes_a_recipe(command: Command | None, commands: Sequence[str], start: str) -> bool:
    """Whether the word being typed may be a recipe. A first word that starts no command is one, as in `bt RECIPE`."""
    return "RECIPE" in command.arguments if command else not any(each.startswith(start) for each in commands)
