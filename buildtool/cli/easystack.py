"""Easystack files: a YAML list of recipes, each with options of its own."""

from pathlib import Path
from typing import Any, NamedTuple

from buildtool.base.errors import UsageError, did_you_mean
from buildtool.cli.arguments import Invocation, parse
from buildtool.settings.declarations import SETTINGS
from buildtool.settings.files import compose_yaml

_TOP_KEYS = ("easyconfigs", "easybuild_version", "robot")
_FORM = "an easystack is 'easyconfigs:' and then a list of recipes, each as '- NAME.eb'"


class Group(NamedTuple):
    """Entries that follow each other and have the same options. They are built side by side."""

    invocation: Invocation
    places: dict[str, str]


def read_easystack(path: Path, invocation: Invocation) -> list[Group]:
    top = _mapping(path, compose_yaml(path), _FORM, _TOP_KEYS)
    if not ((entries := top.get("easyconfigs")) and entries.id == "sequence" and entries.value):
        raise UsageError(f"{_place(path, entries)}: {_FORM}")
    groups: list[tuple[list[str], dict[str, str]]] = []
    for node in entries.value:
        name, words = _entry(path, node)
        if (beside := path.parent / name).is_file():
            name = str(beside)
        if not groups or groups[-1][0] != words:
            groups.append((words, {}))
        groups[-1][1][name] = _place(path, node)
    found = []
    for words, places in groups:
        try:
            own = parse(["install", *words, "--", *places])
        except UsageError as error:
            raise UsageError(f"{next(iter(places.values()))}: {error}") from None
        options, settings = invocation.options | own.options, invocation.settings | own.settings
        found.append(Group(Invocation(invocation.command, own.arguments, options, settings), places))
    return found


def _entry(path: Path, node: Any) -> tuple[str, list[str]]:
    if node.id == "scalar" and node.value:
        return node.value, []
    if len(entry := _mapping(path, node, _FORM)) != 1:
        raise UsageError(f"{_place(path, node)}: an entry names one recipe; indent its 'options:' below the name")
    [(name, details)] = entry.items()
    options = _mapping(path, details, "below a recipe stands 'options:'", ("options",)).get("options")
    words = []
    for option, value in _mapping(path, options, "options are lines of 'name: value'").items():
        items = value.value if value.id == "sequence" else [value]
        if any(item.id != "scalar" for item in items):
            raise UsageError(f"{_place(path, value)}: the value of '{option}' must be text or a list of texts")
        text = ",".join(item.value for item in items)
        if text.lower() == "false":
            words += [f"--disable-{option}"] * (option in SETTINGS)
        else:
            words.append(f"-{'-' * (len(option) > 1)}{option}" + f"={text}" * (text.lower() not in ("true", "")))
    return name, words


def _mapping(path: Path, node: Any, form: str, known: tuple[str, ...] = ()) -> dict[str, Any]:
    if node is None or node.value == "":
        return {}
    if node.id != "mapping" or any(key.id != "scalar" for key, _ in node.value):
        raise UsageError(f"{_place(path, node)}: {form}")
    found = {}
    for key, value in node.value:
        if known and key.value not in known:
            raise UsageError(
                f"{_place(path, key)}: unknown key '{key.value}'; {did_you_mean(key.value, known, otherwise=form)}"
            )
        if key.value in found:
            raise UsageError(f"{_place(path, key)}: '{key.value}' is set twice; keep one")
        found[key.value] = value
    return found


def _place(path: Path, node: Any) -> str:
    return f"{path}:{node.start_mark.line + 1 if node else 1}"
