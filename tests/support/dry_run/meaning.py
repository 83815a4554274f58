"""From either tool's record of a recipe to what it means, in words that name no directory of that run."""

import os
import re
from typing import NamedTuple

from support.dry_run import module_files
from support.dry_run.shell_words import simple_commands

_STEPS = {
    "fetching files and verifying checksums": "fetch",
    "unpacking": "extract",
    "patching": "patch",
    "preparing": "prepare",
    "configuring": "configure",
    "building": "build",
    "testing": "test",
    "installing": "install",
    "taking care of extensions": "extensions",
    "postprocessing": "postproc",
    "sanity checking": "sanitycheck",
    "creating module": "module",
}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Command(NamedTuple):
    """One program that is run."""

    step: str
    directory: str
    program: str
    words: tuple[str, ...]
    jobs: str
    env: dict[str, str]
    """With the assignments in front of it."""


class Meaning(NamedTuple):
    commands: dict[str, list[Command]]
    """By the name of the component or extension; the package's own are under an empty name."""
    required: set[str]
    """What the sanity check wants in the prefix."""
    module: list[list[str]]
    errors: dict[tuple[str, str], str]
    """By part and step."""


def of_easybuild(record, tree):
    name = _namer(record, tree)
    output, errors, required = name(record["output"]), {}, set()
    commands = list(record["commands"])
    sections = re.split(r"^(?:(.+)\.\.\. \[DRY RUN\]|\[check of (.+)\])$", output, flags=re.MULTILINE)
    for title, part, text in zip(sections[1::3], sections[2::3], sections[3::3], strict=True):
        step = "sanitycheck" if part else _STEPS.get(title, title)
        for error in re.findall(r"WARNING: ignoring error (.*)", text):
            errors["", step] = error
        for heading, items in re.findall(r"^Sanity check (.*)\n((?:  .*\n)+(?:.+\n)*?)(?=Sanity|\n|\Z|  >>)", text, re.M):
            for item in re.split(r"^  (?:\* |\(none\)\n)", items, flags=re.MULTILINE)[1:]:
                if item and heading == "commands":
                    commands.append({"part": part or "", "step": step, "directory": "", "text": item.strip()})
                elif item:
                    required.add(_requirement(part or "", "files" if "files" in heading else "dirs", item.split(" or ")))
    errors |= {(part, "extensions"): name(message) for part, message in record["errors"]}
    return Meaning(_commands(commands, record, name), required, _module(record, name), errors)


def of_bt(record, tree):
    name = _namer(record, tree)
    required = set()
    for part, paths in record["required"]:
        for kind in ("files", "dirs"):
            for entry in paths.get(kind, ()):
                if isinstance(entry, dict):
                    entry = entry.get(f"arch={os.uname().machine}", entry.get("arch=*"))
                required.add(_requirement(part, kind, map(name, [entry] if isinstance(entry, str) else entry or ())))
    errors = {(part, step): name(message) for part, step, message in record["errors"]}
    return Meaning(_commands(record["commands"], record, name), required, _module(record, name), errors)


def _requirement(part, kind, alternatives):
    paths = sorted({os.path.normpath(each.strip().strip("'")).removeprefix("<prefix>/") for each in alternatives})
    return f"{part}{': ' if part else ''}{kind} {' or '.join(paths)}"


def _namer(record, tree):
    def plain(path):
        return re.sub(r"[^\s:='\"]*?/__ROOT__(?=/)", lambda found: found[0].partition("/")[0], path)

    places = {plain(record["build_dir"]): "<build>", plain(record["prefix"]): "<prefix>", f"{tree}/software/": "@"}

    def name(text):
        text = plain(text) if "__ROOT__" in text else text
        for path, word in places.items():
            text = text.replace(path, word)
        if "/sources/" in text or "/inputs/" in text:
            text = re.sub(r"/(?:[\w.+-]+/)+(?:work/(?:sources|inputs)|prefix/sources/\w/[^/]+(?:/extensions)?)/", "<file>/", text)
        return re.sub(r"(?<=[\w>])//+", "/", text)

    return name


def _module(record, name):
    return module_files.statements(name(record["modules"][-1][1])) if record["modules"] else []


def _commands(recorded, record, name):
    environments = [{variable: name(value) for variable, value in env.items()} for env in record["environments"]]
    parts = {}
    for each in recorded:
        if each["step"] == "fetch":  # The comparison of addresses has that.
            continue
        env = environments[each["environment"]] if "environment" in each else {}
        text = name(each["text"])
        if each.get("stdin"):
            text = f"printf '%s\\n' '{each['stdin']}' | {text}"
        for words in simple_commands(text):
            parts.setdefault(each["part"], []).append(_command(each["step"], name(each["directory"]), words, env))
    return parts


def _command(step, directory, words, env):
    """Jobs may be asked for in several ways, and a variable given in front of the command or before it starts."""
    assigned = {}
    while len(words) > 1 and (words[0] == "env" or _ASSIGNMENT.match(words[0])):
        first, *words = words
        assigned |= [first.split("=", 1)] if first != "env" else []
    program, line = re.sub(r"^@[^ ]*/bin/", "", words[0]), "\0".join(words[1:])
    flags = env.get("BT_MAKEFLAGS", "") if "$BT_MAKEFLAGS" in assigned.get("MAKEFLAGS", "") else env.get("MAKEFLAGS", "")
    if "$BT_MAKEFLAGS" in assigned.get("MAKEFLAGS", ""):
        del assigned["MAKEFLAGS"]
    jobs = ""
    if program in ("make", "gmake", "ninja", "cargo"):
        option = r"(?:^|\0)-j\0?(\d+)(?=\0|$)"
        jobs = [*re.findall(r"-j(\d+)", flags), *re.findall(option, line)][-1:]
        jobs, line = "".join(jobs), re.sub(option, "", line)
    return Command(step, directory, program, tuple(filter(None, line.split("\0"))), jobs or "1", env | assigned)
