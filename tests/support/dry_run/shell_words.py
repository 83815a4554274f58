"""A shell command line as words, whatever its quotes and spaces."""

import re

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_TOKEN = re.compile(rf"""&&|\|\||[;|&\n]|(?:{_QUOTED}|[<>]&|[^\s;|&])+""", re.DOTALL)
_OPERATORS = ("&&", "||", ";", "|", "&", "\n")


def simple_commands(line):
    """The words of each command on the line. The operator that ends one is its last word, unless that is `&&`."""
    commands = [[]]
    for token in _TOKEN.findall(line.replace("\\\n", " ").rstrip("; \n")):
        if token not in _OPERATORS:
            commands[-1].append(_unquoted(token))
        elif commands[-1]:
            commands[-1] += [token.replace("\n", ";")] if token != "&&" else []
            commands.append([])
    return [words for words in commands if words]


def expanded(word, env):
    word = re.sub(r"(?<!\\)\$\{(\w+):([-+])([^}]*)\}", lambda found: _alternative(*found.groups(), env), word)
    return re.sub(r"(?<!\\)\$\{?(\w+)\}?", lambda found: env.get(found[1], found[0]), word).replace("\\$", "$")


def _alternative(variable, sign, text, env):
    if sign == "-":
        return env.get(variable) or text
    return text if env.get(variable) else ""


def _unquoted(word):
    """A `$` that the shell would leave alone gets a backslash."""

    def inside(found):
        text = found[0]
        if text[0] == "\\":
            return text if text == "\\$" else text[1]
        return text[1:-1].replace("$", "\\$") if text[0] == "'" else text[1:-1].replace('\\"', '"')

    return re.sub(_QUOTED, inside, word, flags=re.DOTALL)
