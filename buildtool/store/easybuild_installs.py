"""Read what a module file that EasyBuild wrote does, so that a build on its install needs no module tool."""

import os
import re

from buildtool.store.environment import Environment, SearchPath

_TEXT = r'"(?:[^"\\]|\\.)*"'
_REFERENCES = {"Lua": r'os\.getenv\("(\w+)"\)', "Tcl": r"\$(?:::)?env\((\w+)\)"}
"""How each syntax names the value of another variable."""
_STATEMENT = re.compile(
    r"^\s*(prepend[-_]path|append[-_]path|setenv|pushenv|depends[-_]on|module load|load)[\s(](.*)$", re.MULTILINE
)


def read_foreign_module(text: str, syntax: str, root: str) -> tuple[Environment, tuple[str, ...]]:
    """Parse a module file into the environment that it sets and the modules that it loads."""
    paths, variables, loads, expanded = [], {}, [], []
    for command, rest in _STATEMENT.findall(text):
        rest, references = re.subn(_REFERENCES[syntax], r"${\1}" if syntax == "Tcl" else r'"${\1}"', rest)
        match command.replace("_", "-"), (_lua_words if syntax == "Lua" else _tcl_words)(rest, root):
            case "setenv" | "pushenv", [variable, *pieces]:
                variables[variable] = "".join(pieces)
                if references:
                    expanded.append(variable)
            case "depends-on" | "module load" | "load", [module]:
                loads.append(module)
            case ("prepend-path" | "append-path") as kind, (
                ["-d" | "--delim", delimiter, variable, entry] | [variable, entry, delimiter]
            ):
                paths.append(SearchPath(variable, (entry,), delimiter, kind == "prepend-path"))
            case ("prepend-path" | "append-path") as kind, [variable, entry] if variable != "MODULEPATH":
                paths.append(SearchPath(variable, (entry,), prepend=kind == "prepend-path"))
    return Environment(tuple(paths), variables, {}, tuple(expanded)), tuple(loads)


def _lua_words(arguments: str, root: str) -> list[str]:
    def value(word: str) -> str:
        if word.startswith("pathJoin("):
            return os.path.join(*_lua_words(word.removeprefix("pathJoin("), root))
        return root if word == "root" else _unquoted(word)

    return [value(word) for word in re.findall(rf"pathJoin\((?:{_TEXT}|[^)])+\)|{_TEXT}|\broot\b", arguments)]


def _tcl_words(arguments: str, root: str) -> list[str]:
    return [_unquoted(word).replace("$root", root) for word in re.findall(rf"{_TEXT}|\S+", arguments)]


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith('"') else word
