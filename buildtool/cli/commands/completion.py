from collections.abc import Iterable, Sequence
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.cli.arguments import parse
from buildtool.cli.command_table import COMMANDS, OPTIONS
from buildtool.cli.context import Context
from buildtool.settings.declarations import SETTINGS
from buildtool.store.installs import list_modules


def run(context: Context) -> int:
    shell, *words = context.arguments
    if shell not in ("bash", "zsh"):
        raise UsageError(f"there is no completion for '{shell}'; choose bash or zsh")
    if not words:
        print((Path(__file__).parents[1] / "shells" / f"bt.{shell}").read_text(), end="")
        return 0
    *before, start = words
    for word in sorted({each for each in _possible(context, before, start) if each.lower().startswith(start.lower())}):
        print(word)
    return 0


def _possible(context: Context, before: Sequence[str], start: str) -> Iterable[str]:
    """Where there is nothing, the shell offers files."""
    try:
        typed = parse(["--help", *before])  # With that, a command line need not be whole.
    except UsageError:  # Such as an option that waits for its value.
        return ()
    command = COMMANDS.get(typed.command)
    if start.startswith("-"):
        spellings = () if command else (word for each in COMMANDS.values() for word in each.spellings)
        options = (*(command or COMMANDS["install"]).options, "json", "help", *SETTINGS)
        return (*(f"--{each}" for each in options), *spellings, *OPTIONS["help"].aliases)
    so_far = [*typed.command.split(), *typed.arguments]
    found = [words[len(so_far)] for words in map(str.split, COMMANDS) if so_far in ([], words[:-1])]
    context = Context(typed, context.settings.environ)
    if command and "PACKAGE" in command.arguments:
        name = start.lower().partition("/")[0]
        found += list_modules(context.layout.software, lambda each: each.lower().startswith(name))
    elif "RECIPE" in command.arguments if command else not any(each.startswith(start) for each in found):
        found += context.catalog.completions(start)
    return found
