"""Easystack files: a YAML list of recipes, each with options of its own."""

from pathlib import Path
from typing import Any, NamedTuple

from buildtool.base.errors import UsageError, did_you_mean
from buildtool.operations.observer import Observer
from buildtool.operations.request import REQUEST_OPTIONS, TEXT_OPTIONS, InstallRequest
from buildtool.operations.workspace import Workspace, question_about
from buildtool.recipes.search_path import collections_of
from buildtool.settings.easybuild_options import HARMLESS_FLAGS, HARMLESS_VALUES
from buildtool.settings.files import compose_yaml
from buildtool.settings.reading import overridden
from buildtool.settings.values import SETTINGS, Given

_TOP_KEYS = ("easyconfigs", "easybuild_version", "robot")
_FORM = "an easystack is 'easyconfigs:' and then a list of recipes, each as '- NAME.eb'"
_SHORT_NAMES = {"f": "rebuild", "force": "rebuild", "k": "keep-going", "r": "robot"}
_KNOWN = (*REQUEST_OPTIONS, *SETTINGS, "robot", *HARMLESS_FLAGS, *HARMLESS_VALUES)


class _Group(NamedTuple):
    """Entries that follow each other and have the same options. They are built side by side."""

    options: dict[str, str]
    listed_at: dict[str, str]


def read_easystack(
    workspace: Workspace, request: InstallRequest, name: str, observer: Observer
) -> list[tuple[Workspace, InstallRequest]]:
    """Read an easystack into a workspace and a request for each group of entries, with the group's options applied."""
    paths = [Path(name), *(each / name for each in collections_of(workspace.settings.robot_paths))]
    asked = []
    for options, listed_at in _groups(next(filter(Path.is_file, paths), paths[0])):
        where = next(iter(listed_at.values()))
        given = [Given(option, text, where) for option, text in options.items() if option not in REQUEST_OPTIONS]
        question = question_about(list(listed_at)) if workspace.question else ""
        own = workspace.replace(settings=overridden(workspace.settings, given), question=question)
        own.make_ready(observer)
        switched_on = {option: text for option, text in options.items() if text.lower() != "false"}
        if switched_on.get("include-easyblocks-from-pr", "").lower() == "true":
            switched_on["include-easyblocks-from-pr"] = ""
        entries = request.replace(recipes=tuple(listed_at), listed_at=listed_at, keep_outdated=True)
        asked.append((own, entries.with_options(switched_on)))
    return asked


def _groups(path: Path) -> list[_Group]:
    top = _mapping(path, compose_yaml(path), _FORM, _TOP_KEYS)
    if not ((entries := top.get("easyconfigs")) and entries.id == "sequence" and entries.value):
        raise UsageError(f"{_line_of(path, entries)}: {_FORM}")
    groups: list[_Group] = []
    for node in entries.value:
        name, options = _entry(path, node)
        if (beside := path.parent / name).is_file():
            name = str(beside)
        if not groups or groups[-1].options != options:
            groups.append(_Group(options, {}))
        groups[-1].listed_at[name] = _line_of(path, node)
    return groups


def _entry(path: Path, node: Any) -> tuple[str, dict[str, str]]:
    """The recipe's name, and the text of each of its options."""
    if node.id == "scalar" and node.value:
        return node.value, {}
    if len(entry := _mapping(path, node, _FORM)) != 1:
        raise UsageError(f"{_line_of(path, node)}: an entry names one recipe; indent its 'options:' below the name")
    [(name, details)] = entry.items()
    listed = _mapping(path, details, "below a recipe stands 'options:'", ("options",)).get("options")
    options = {}
    for written, value in _mapping(path, listed, "options are lines of 'name: value'").items():
        items = value.value if value.id == "sequence" else [value]
        if any(item.id != "scalar" for item in items):
            raise UsageError(f"{_line_of(path, value)}: the value of '{written}' must be text or a list of texts")
        option, text = _SHORT_NAMES.get(written, written), ",".join(item.value for item in items)
        if option.removeprefix("disable-").removeprefix("enable-") in _KNOWN:
            options[option] = _checked_text(_line_of(path, node), option, text)
        elif text.lower() != "false":  # What is switched off changes nothing, whatever it is.
            hint = did_you_mean(f"--{option}", (f"--{each}" for each in _KNOWN), otherwise="see 'bt help settings'")
            raise UsageError(f"{_line_of(path, node)}: bt has no option --{option} for an entry; {hint}")
    return name, options


def _checked_text(where: str, option: str, text: str) -> str:
    needs_a_value = option in TEXT_OPTIONS or (option in SETTINGS and SETTINGS[option].metavar)
    if needs_a_value and text.lower() in ("", "true") and option != "include-easyblocks-from-pr":
        raise UsageError(f"{where}: --{option} needs a value")
    if option in REQUEST_OPTIONS and not needs_a_value and text.lower() not in ("", "true", "false"):
        raise UsageError(f"{where}: --{option} takes no value")
    return text or "true"


def _mapping(path: Path, node: Any, form: str, known: tuple[str, ...] = ()) -> dict[str, Any]:
    if node is None or node.value == "":
        return {}
    if node.id != "mapping" or any(key.id != "scalar" for key, _ in node.value):
        raise UsageError(f"{_line_of(path, node)}: {form}")
    found = {}
    for key, value in node.value:
        if known and key.value not in known:
            raise UsageError(
                f"{_line_of(path, key)}: unknown key '{key.value}'; {did_you_mean(key.value, known, otherwise=form)}"
            )
        if key.value in found:
            raise UsageError(f"{_line_of(path, key)}: '{key.value}' is set twice; keep one")
        found[key.value] = value
    return found


def _line_of(path: Path, node: Any) -> str:
    return f"{path}:{node.start_mark.line + 1 if node else 1}"
