"""From either tool's record of a recipe to what it means, in words that name no directory of that run."""

import functools
import os
import re
import shlex
from typing import NamedTuple

from support.dry_run import module_files
from support.dry_run.shell_words import expanded, simple_commands
from support.dry_run.stand_ins import JOBS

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
    "checking extensions": "sanitycheck",
    "creating module": "module",
}
_OF_THE_RUN = {"HOME": "~", "TMPDIR": "$TMPDIR"}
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
    sections = re.split(r"^(.+)\.\.\. \[DRY RUN\]$", output, flags=re.MULTILINE)
    for title, text in zip(sections[1::2], sections[2::2], strict=True):
        if not (step := "install" if " component " in title else _STEPS.get(title)):
            continue
        text = text.partition("[cleanup_step method]")[0]
        for error in re.findall(r"WARNING: ignoring error (.*)", text):
            errors["", step] = error
        for heading, items in re.findall(
            r"^Sanity check (.*)\n((?:  (?!>>).*\n)+(?:.+\n)*?)(?=Sanity|\n|\Z|  >>|== )", text, re.M
        ):
            for item in re.split(r"^  (?:\* |\(none\)\n)", items, flags=re.MULTILINE)[1:]:
                if item and heading == "commands":
                    commands.append({"part": "", "step": step, "directory": "", "text": item.strip()})
                elif item:
                    required.add(_requirement("files" if "files" in heading else "dirs", item.split(" or ")))
    errors |= {(part, step): name(message) for part, step, message in record["errors"]}
    roots = {key: name(value) for key, value in record.get("prepared", {}).items() if key.startswith("EB")}
    module = [
        [expanded(word, roots) if call[0] == "setenv" and "${" in word else word for word in call]
        for call in _module(record, name)
    ]
    return Meaning(_commands(commands, record, name), required, module, errors)


def of_bt(record, tree):
    name = _namer(record, tree)
    required = set()
    for paths in record["required"]:
        for kind in ("files", "dirs"):
            for entry in paths.get(kind, ()):
                if isinstance(entry, dict):
                    entry = entry.get(f"arch={os.uname().machine}", entry.get("arch=*"))
                required.add(_requirement(kind, map(name, [entry] if isinstance(entry, str) else entry or ())))
    errors = {(part, step): name(message) for part, step, message in record["errors"]}
    return Meaning(_commands(record["commands"], record, name), required, _module(record, name), errors)


def _requirement(kind, alternatives):
    paths = sorted({os.path.normpath(each.strip().strip("'")).removeprefix("<prefix>/") for each in alternatives})
    paths = sorted({re.sub(r"^lib64/", "lib/", path) for path in paths})  # Both tools link one to the other.
    return f"{kind} {' or '.join(paths)}"


def _namer(record, tree):
    """EasyBuild's dry run has a root of its own, which it leaves out of some paths."""
    root = "".join(record["build_dir"].rpartition("/__ROOT__")[:2])
    places = {record["build_dir"]: "<build>", record["prefix"]: "<prefix>", f"{tree}/software/": "@"}
    places = {path.replace(root, ""): word for path, word in places.items()}
    scratch = re.escape(record.get("scratch") or os.path.dirname(root))

    def name(text):
        text = text.replace(root, "")
        for path, word in places.items():
            text = text.replace(path, word)
        for mark, pattern, word in (
            ("/work/", rf"{scratch}/(sources|inputs)/", "/sources/"),
            ("/tmp", rf"{scratch}/tmp\w{{8}}", "<trial>"),
            ("/test-install", r"<build>(/\w+)?/test-install", "<trial>"),
            ("/home/", r"/[\w./-]*/home/", "~/"),
            ("//", r"(?<=[\w>])//+", "/"),
        ):
            text = re.sub(pattern, word, text) if mark in text else text
        return text

    return name


def _module(record, name):
    return module_files.statements(name(record["modules"][-1][1])) if record["modules"] else []


def _commands(recorded, record, name):
    value_named = functools.cache(name)
    environments = [{key: value_named(value) for key, value in env.items()} for env in record["environments"]]
    parts = {}
    for each in recorded:
        env = environments[each["environment"]] if "environment" in each else {}
        text, directory = name(each["text"]), name(each["directory"])
        if directory.endswith("/my recipes"):  # With no source to unpack, it runs wherever `eb` was started.
            directory = ""
        env = env | {"PWD": directory or "$PWD"} if "$PWD" in text else env
        if each.get("stdin"):
            text = f"printf '%s\\n' {shlex.quote(each['stdin'])} | {text}"
        if each["step"] == "sanitycheck":  # Each check stands alone, wherever it runs.
            program, *words = (word for words in simple_commands(text) for word in words) if text.strip() else [""]
            parts.setdefault("", []).append(_command("sanitycheck", "", [program, *words], {}))
            continue
        for words in simple_commands(text):
            if words[0] == "export" and all(map(_ASSIGNMENT.match, words[1:])):
                env = env | _assigned(words[1:], env)
            else:
                parts.setdefault(each["part"], []).append(_command(each["step"], directory, words, env))
    return parts


def _assigned(words, env):
    pairs = (word.split("=", 1) for word in words if word != "env")
    return {variable: expanded(value, {variable: ""} | env | _OF_THE_RUN) for variable, value in pairs}


def _command(step, directory, words, env):
    """Jobs may be asked for in several ways, and a variable given in front of the command or before it starts."""
    start = next((at for at, word in enumerate(words) if word != "env" and not _ASSIGNMENT.match(word)), len(words) - 1)
    env = env | _assigned(words[:start], env) if start else env
    program, line, jobs = (
        re.sub(r"^@[^ ]*/bin/|^/usr/bin/(python)3$", r"\1", words[start]),
        "\0".join(words[start + 1 :]),
        "1",
    )
    if program in ("make", "gmake", "ninja", "cargo"):
        option = r"(?:^|\0)-j\0?(\d+)(?=\0|$)"
        unasked = "1" if program.endswith("make") else str(JOBS)
        jobs = [unasked, *re.findall(r"-j(\d+)", env.get("MAKEFLAGS", "")), *re.findall(option, line)][-1]
        line = re.sub(option, "", line)
    return Command(step, directory, program, tuple(filter(None, line.split("\0"))), jobs, env)
