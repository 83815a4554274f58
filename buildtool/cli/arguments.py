"""From the words of a command line to a command, its arguments, its options and its settings."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from buildtool.base.errors import UsageError, did_you_mean
from buildtool.cli.command_table import COMMANDS, EVERYWHERE, IMPLIED, OPTIONS
from buildtool.settings.declarations import SETTINGS
from buildtool.settings.easybuild_options import HARMLESS_FLAGS, HARMLESS_VALUES

_SPELLINGS = {spelling: name for name, command in COMMANDS.items() for spelling in command.spellings}
_ALIASES = {alias: name for name, option in OPTIONS.items() for alias in (f"--{name}", *option.aliases)}
_NAMING_RECIPES = {"from-pr", "easystack"}


class Invocation(NamedTuple):
    command: str
    arguments: list[str]
    options: dict[str, str]
    """Those given. A flag's value is its spelling."""
    settings: dict[str, str]


def parse(words: Sequence[str]) -> Invocation:
    """argparse is not used: it takes longer to load than most commands have, and cannot take `--robot[=PATHS]`."""
    arguments: list[str] = []
    options: dict[str, str] = {}
    settings: dict[str, str] = {}
    spelled: dict[str, str] = {}
    robot_paths: list[str] = []
    rest = iter(words)
    numbered = -1
    for flag, value in _split(rest):
        name = flag.removeprefix("--")
        plain = name.removeprefix("disable-").removeprefix("enable-")
        if not flag and len(arguments) == numbered and (value or "").isdecimal():
            options["include-easyblocks-from-pr"], numbered = value or "", -1
        elif not flag:
            arguments.append(value or "")
        elif flag in _SPELLINGS:
            spelled[_SPELLINGS[flag]] = flag
            arguments[:0] = [value] if value and (flag, value) != ("--inject-checksums", "sha256") else []
            options |= {IMPLIED[flag]: flag} if flag in IMPLIED else {}
        elif name == "robot" and value is not None:
            robot_paths.append(value)
        elif name == "include-easyblocks-from-pr":
            options[name] = value or ""
            numbered = len(arguments) if value is None else -1
        elif name == "graph":
            options[name] = value or "dot"
        elif flag in _ALIASES:
            takes_value = OPTIONS[_ALIASES[flag]].metavar
            options[_ALIASES[flag]] = _value(flag, value, rest) if takes_value else _no_value(flag, value)
        elif plain in SETTINGS and not SETTINGS[plain].metavar:
            settings[plain] = _no_value(flag, value) and "false" if name.startswith("disable-") else value or "true"
        elif name in SETTINGS:
            settings[name] = _value(flag, value, rest)
        elif name in HARMLESS_VALUES:
            _value(flag, value, rest)
        elif plain not in HARMLESS_FLAGS:
            known = [*_ALIASES, *_SPELLINGS, *(f"--{each}" for each in SETTINGS)]
            hint = did_you_mean(flag, known, otherwise="'bt --help' lists the options there are")
            raise UsageError(f"bt has no option {flag}; {hint}")
    if "robot" in options:  # EasyBuild takes `-r DIRECTORY` too.
        robot_paths += [each for each in arguments if "/" in each and os.path.isdir(each.split(":")[0])]
        arguments = [each for each in arguments if each not in robot_paths]
    if robot_paths:
        options["robot-first"] = ":".join(robot_paths)
    return _checked(Invocation(_command(arguments, spelled, options), arguments, options, settings))


def _split(words: Iterator[str]) -> Iterator[tuple[str, str | None]]:
    """Each option with the value attached to it, if any; an argument comes with an empty option."""
    for word in words:
        if word == "--":
            yield from (("", each) for each in words)
        elif word.startswith("--"):
            flag, equals, value = word.partition("=")
            yield flag, value if equals else None
        elif word.startswith("-") and len(word) > 1:
            letters, search, text = word[1:].partition("S")
            yield from ((f"-{letter}", None) for letter in letters)
            if search:
                yield "-S", text
        else:
            yield "", word


def _value(flag: str, attached: str | None, rest: Iterator[str]) -> str:
    if attached is None and ((attached := next(rest, None)) is None or attached.startswith("--")):
        raise UsageError(f"{flag} needs a value")
    return attached


def _no_value(flag: str, attached: str | None) -> str:
    if attached is not None:
        raise UsageError(f"{flag} takes no value")
    return flag


def _command(arguments: list[str], spelled: dict[str, str], options: dict[str, str]) -> str:
    """Takes the command's words off the arguments."""
    if len(spelled) > 1:
        raise UsageError(f"{' and '.join(spelled.values())} cannot be used together")
    if arguments[:1] == ["help"]:
        options["help"] = arguments.pop(0)
    written = next((name for name in COMMANDS if arguments[: len(name.split())] == name.split()), "")
    if written not in ("", "install", "plan") and spelled.get("plan") in ("-D", "--dry-run"):
        options["dry-run"] = spelled.pop("plan")  # Only by itself, or with install, is it EasyBuild's word for a plan.
    if written and spelled.keys() <= {written, *(["plan", "fetch", "test"] if written == "install" else [])}:
        del arguments[: len(written.split())]
        return next(iter(spelled), written)
    if (
        not spelled
        and (family := [name for name in COMMANDS if arguments[:1] == name.split()[:1]])
        and "help" not in options
    ):
        raise UsageError(f"say which: {', '.join(f'bt {name}' for name in family)}")
    if (arguments or options.keys() & _NAMING_RECIPES) and not spelled and "help" not in options:
        options["implied-install"] = "".join(arguments[:1])
        return "install"
    if not spelled and options.keys() & {"upload-test-report", "dump-test-report"}:
        return "report upload" if "upload-test-report" in options else "report show"
    return next(iter(spelled), "")


def _checked(invocation: Invocation) -> Invocation:
    name, arguments, options, _ = invocation
    if not name or options.keys() & {"help", "version"}:
        return invocation
    command = COMMANDS[name]
    for option in options:
        if option in OPTIONS and option not in (*EVERYWHERE, *command.options):
            raise UsageError(f"'bt {name}' has no option --{option}; see 'bt {name} --help'")
    wanted = command.arguments.split()
    if len(arguments) < sum(not each.startswith("[") for each in wanted) and not options.keys() & _NAMING_RECIPES:
        raise UsageError(f"usage: bt {name} {command.arguments}")
    if len(arguments) > len(wanted) and "..." not in command.arguments:
        raise UsageError(f"'{arguments[len(wanted)]}' is one argument too many; usage: bt {name} {command.arguments}")
    return invocation
