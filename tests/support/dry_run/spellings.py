"""The different ways to say the same thing to a program, as that program's manual has them."""

import os
import re

from support.dry_run.shell_words import expanded

_LAST_WINS = re.compile(r"cmake|meson|g?make|.*configure")


def plain(commands):
    """The commands with one spelling for each thing."""
    return [_SPELLINGS.get(each.program, lambda same: same)(each) for each in commands]


def effective(command, same):
    """Its words, without options that a later one overrides. Variables are filled in, but in words that `same` has."""
    words = [word if word in same else expanded(word, command.env) for word in command.words]
    words = [re.sub(r"(?<=[\w>])/(\./?)?$", "", " ".join(word.split())) for word in words]
    if not _LAST_WINS.fullmatch(command.program):
        return words
    return list({word.partition("=")[0]: word for word in words}.values())


def items_of(variable, value):
    """The entries of a search path or of a list of flags. Naming one again changes nothing."""
    return list(dict.fromkeys(value.split(":") if variable.endswith(("PATH", "DIRS")) else value.split()))


def _joined(words, *options):
    """With each of these options and its value as one word."""
    line = "\0".join(words)
    for option in options:
        line = re.sub(rf"(^|\0){option}\0", rf"\1{option}{'=' if option.startswith('--') else ''}", line)
    return line.split("\0") if line else []


def _cmake(command):
    words = [re.sub(r"^(-D\w+):[A-Z]+=", r"\1=", word) for word in _joined(command.words, "-D", "-G")]
    return command._replace(words=tuple(words))


def _meson(command):
    words = [re.sub(r"^--([\w-]+)=", r"-D\1=", word) for word in _joined(command.words, "--prefix", "--buildtype", "-D")]
    return command._replace(words=tuple(words))


def _patch(command):
    words = [os.path.basename(word) for word in command.words if word not in ("--batch", "--forward")]
    return command._replace(words=tuple(words))


_SPELLINGS = {"cmake": _cmake, "meson": _meson, "patch": _patch}
