"""From the words of a command line to a command, its arguments, its options and its settings."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from buildtool.base.errors import UsageError, did_you_mean
from buildtool.cli.command_table import COMMANDS, EVERYWHERE, IMPLIED, OPTIONS
from buildtool.settings.easybuild_options import HARMLESS_FLAGS, HARMLESS_VALUES, NAMING_FILES
from buildtool.settings.values import SETTINGS

if TYPE_CHECKING:
    from buildtool.cli.terminal import Terminal

_SPELLINGS = {spelling: name for name, command in COMMANDS.items() for spelling in command.spellings}
_ALIASES = {alias: name for name, option in OPTIONS.items() for alias in (f"--{name}", *option.aliases)}
_NAMING_RECIPES = {"from-pr", "easystack"}


class Invocation(NamedTuple):
    command: str
    arguments: list[str]
    options: dict[str, str]
    """The options that were given. A switch's value is its spelling."""
    settings: dict[str, str]
    """The flags that `read_settings` takes."""

    @property
    def json(self) -> bool:
        return "json" in self.options

    @property
    def terminal(self) -> "Terminal":
        from buildtool.cli.terminal import Terminal

        return Terminal(json=self.json)


def parse(words: Sequence[str]) -> Invocation:
    """Parse a command line. argparse is not used, since it is slow to import and cannot take `--robot[=PATHS]`."""
    read = _Reader(iter(words))
    arguments, options, robot_paths = read.arguments, read.options, read.robot_paths
    if "robot" in options:  # EasyBuild takes `-r DIRECTORY` too.
        robot_paths += [each for each in arguments if "/" in each and os.path.isdir(each.split(":")[0])]
        arguments = [each for each in arguments if each not in robot_paths]
    settings = read.settings | {name: options[name] for name in NAMING_FILES if name in options}
    if robot_paths:
        settings["robot"] = ":".join(robot_paths)
    return _checked(Invocation(_command(arguments, read.spelled, options), arguments, options, settings))


class _Reader:
    """Sorts the words of a command line by what they are."""

    def __init__(self, words: Iterator[str]) -> None:
        self.arguments: list[str] = []
        self.options: dict[str, str] = {}
        self.settings: dict[str, str] = {}
        self.spelled: dict[str, str] = {}
        """The commands that were given as EasyBuild's options, each with that option."""
        self.robot_paths: list[str] = []
        self._words = words
        self._may_take_a_number = False
        for flag, value in _split(words):
            if not flag:
                self._argument(value or "")
            elif flag in _SPELLINGS:
                self._spelling(flag, value)
            elif not self._with_optional_value(flag.removeprefix("--"), value):
                self._option(flag, value)

    def _argument(self, word: str) -> None:
        if self._may_take_a_number and word.isdecimal():
            self.options["include-easyblocks-from-pr"] = word
        else:
            self.arguments.append(word)
        self._may_take_a_number = False

    def _spelling(self, flag: str, value: str | None) -> None:
        self.spelled[_SPELLINGS[flag]] = flag
        if value and (flag, value) != ("--inject-checksums", "sha256"):
            self.arguments.insert(0, value)
        if flag in IMPLIED:
            self.options[IMPLIED[flag]] = flag

    def _with_optional_value(self, name: str, value: str | None) -> bool:
        """Read an option whose value may be left out. False if it is not one of those."""
        if name == "robot" and value is not None:
            self.robot_paths.append(value)
        elif name == "include-easyblocks-from-pr":
            self.options[name], self._may_take_a_number = value or "", value is None
        elif name == "graph":
            self.options[name] = value or "dot"
        else:
            return False
        return True

    def _option(self, flag: str, value: str | None) -> None:
        name = flag.removeprefix("--")
        switch = name.removeprefix("disable-").removeprefix("enable-")
        if flag in _ALIASES:
            takes_value = OPTIONS[_ALIASES[flag]].metavar
            self.options[_ALIASES[flag]] = _value(flag, value, self._words) if takes_value else _no_value(flag, value)
        elif switch in SETTINGS and not SETTINGS[switch].metavar and name.startswith("disable-"):
            _no_value(flag, value)
            self.settings[switch] = "false"
        elif switch in SETTINGS and not SETTINGS[switch].metavar:
            self.settings[switch] = value or "true"
        elif name == "sandbox-allow" and name in self.settings:
            self.settings[name] += f":{_value(flag, value, self._words)}"
        elif name in SETTINGS:
            self.settings[name] = _value(flag, value, self._words)
        elif name in HARMLESS_VALUES:
            _value(flag, value, self._words)
        elif switch not in HARMLESS_FLAGS:
            known = [*_ALIASES, *_SPELLINGS, *(f"--{each}" for each in SETTINGS)]
            hint = did_you_mean(flag, known, otherwise="'bt --help' lists the options there are")
            raise UsageError(f"bt has no option {flag}; {hint}")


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
    """The name of the command that is asked for. Its words are removed from `arguments`."""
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
